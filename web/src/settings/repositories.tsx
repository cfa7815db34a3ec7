import type { ReactNode } from 'react';
import type { NewRepo } from '../../../src/api/hosting.js';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { Dialog, Field, type Values } from '../ui/form.js';
import { assertNew, List, type SectionProps } from './section.js';

const FORGES = {
  '': 'Find out',
  github: 'GitHub',
  gitlab: 'GitLab',
  gitea: 'Gitea or Forgejo',
  none: 'None: plain git',
};

export function Repositories({ isAdmin }: SectionProps): ReactNode {
  const { data, error } = useApi('listRepos');
  const changed = () => refresh('listRepos', 'listBranches');
  async function save(
    { name = '', url = '', forge, token }: Values,
    isNew: boolean,
  ): Promise<void> {
    if (isNew) assertNew(name.trim(), data?.repos);
    const body = {
      name: name.trim(),
      url,
      forge: (forge || undefined) as NewRepo['forge'],
      token: token || undefined,
    };
    await client.request('saveRepo', { body }).then(changed);
  }
  return (
    <List
      title="Repositories"
      about="A thread works on a copy of one, and pushes a branch of its own."
      noun="repository"
      items={data?.repos}
      error={error}
      mayChange={isAdmin}
      describe={({ name, url, hasToken }) => ({
        name,
        detail: `${url}${hasToken ? ' · has a token' : ''}`,
      })}
      removal={{
        effect:
          'Its token is forgotten. Its threads are kept, and can run again once it is added again.',
        remove: ({ name }) => client.request('removeRepo', { params: { name } }).then(changed),
      }}
      form={(repo, onClose) => (
        <Dialog
          title={repo ? `Edit ${repo.name}` : 'Add a repository'}
          action="Save"
          onSubmit={(values) => save(values, !repo)}
          onClose={onClose}
        >
          <Field
            label="Name"
            name="name"
            defaultValue={repo?.name}
            readOnly={Boolean(repo)}
            required
            placeholder="shop"
          />
          <Field
            label="Address"
            name="url"
            defaultValue={repo?.url}
            required
            placeholder="https://github.com/acme/shop"
          />
          <Field label="Forge" name="forge" defaultValue={repo?.forge} choices={FORGES} />
          <Field
            label="Forge token"
            name="token"
            type="password"
            autoComplete="new-password"
            placeholder={repo?.hasToken ? 'Unchanged' : ''}
            hint="It needs the right to push and to open pull requests. It is stored encrypted, and no agent sees it."
          />
        </Dialog>
      )}
    />
  );
}
