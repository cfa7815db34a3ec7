import { Plus, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ReplyOf } from '../../../src/api/routes.js';
import { counted } from '../../../src/core/wording.js';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { IconButton } from '../ui/buttons.js';
import { Dialog, Field, type Values } from '../ui/form.js';
import { assertNew, List, type SectionProps } from './section.js';

type Environment = ReplyOf<'saveEnvironment'>;

export function Environments({ isAdmin }: SectionProps): ReactNode {
  const { data, error } = useApi('listEnvironments');
  return (
    <List
      title="Environments"
      about="Repositories together with their setup, services and secrets."
      noun="environment"
      items={data?.environments}
      error={error}
      mayChange={isAdmin}
      describe={({ name, repos, services, secrets }) => ({
        name,
        detail: [
          repos.join(', '),
          services.length > 0 && counted(services.length, 'service'),
          secrets.length > 0 && `secrets: ${secrets.join(', ')}`,
        ]
          .filter(Boolean)
          .join(' · '),
      })}
      removal={{
        effect: 'Its secrets are forgotten, and its threads cannot run until it is added again.',
        remove: ({ name }) =>
          client
            .request('removeEnvironment', { params: { name } })
            .then(() => refresh('listEnvironments')),
      }}
      form={(known, onClose) => <Form known={known} all={data?.environments} onClose={onClose} />}
    />
  );
}

function Form({
  known,
  all,
  onClose,
}: {
  known?: Environment;
  all?: Environment[];
  onClose(): void;
}): ReactNode {
  const registered = useApi('listRepos').data?.repos.map(({ name }) => name) ?? [];
  // Keep the environment's own order, because its first repository supplies the base branch.
  const repos = [...new Set([...(known?.repos ?? []), ...registered])];
  async function save({ name = '', hosts = '' }: Values, data: FormData): Promise<void> {
    if (!known) assertNew(name.trim(), all);
    const rows = (label: string, width: number): string[][] => {
      const cells = data.getAll(label).map(String);
      return Array.from({ length: cells.length / width }, (_it, n) =>
        cells.slice(n * width, (n + 1) * width),
      ).filter((row) => row.some((it) => it.trim()));
    };
    const body = {
      name: name.trim(),
      repos: data.getAll('repos').map(String),
      setup: rows('Setup command', 1).flat(),
      services: rows('Service', 3).map(([own, command = '', ready = '']) => ({
        name: own || undefined,
        command,
        ready: ready.trim(),
      })),
      variables: Object.fromEntries(
        rows('Variable', 2).map(([key = '', value = '']) => [key.trim(), value]),
      ),
      secrets: Object.fromEntries(
        rows('Secret', 2).map(([key = '', value]) => [key.trim(), value || null]),
      ),
      hosts: hosts.split(/[\s,]+/).filter(Boolean),
    };
    await client.request('saveEnvironment', { body }).then(() => refresh('listEnvironments'));
  }
  return (
    <Dialog
      title={known ? `Edit ${known.name}` : 'Add an environment'}
      action="Save"
      onSubmit={save}
      onClose={onClose}
    >
      <Field
        label="Name"
        name="name"
        defaultValue={known?.name}
        readOnly={Boolean(known)}
        required
        placeholder="shop"
      />
      <fieldset className="field">
        <legend>Repositories</legend>
        {repos.length === 0 && <p className="hint">Add a repository first.</p>}
        <div className="ticks">
          {repos.map((name) => (
            <label key={name}>
              <input
                type="checkbox"
                name="repos"
                value={name}
                defaultChecked={known?.repos.includes(name)}
              />
              {name}
            </label>
          ))}
        </div>
      </fieldset>
      <Rows
        noun="Setup command"
        columns={{ text: 'npm ci' }}
        given={known?.setup.map((it) => [it])}
      />
      <Rows
        noun="Service"
        columns={{ name: 'Name', command: 'Command', 'ready check': 'Ready: a port' }}
        given={known?.services.map((it) => [it.name ?? '', it.command, it.ready])}
      />
      <Rows
        noun="Variable"
        columns={{ name: 'NAME', value: 'Value' }}
        given={Object.entries(known?.variables ?? {})}
      />
      <Rows
        noun="Secret"
        columns={{ name: 'NAME', value: known ? 'Empty keeps it' : 'Value' }}
        given={known?.secrets.map((it) => [it, ''])}
      />
      <Field
        label="Hosts that commands may reach"
        name="hosts"
        defaultValue={known?.hosts.join(', ')}
        placeholder="registries, api.example.com"
      />
    </Dialog>
  );
}

/**
 * An editable table. `columns` maps each column's name to its placeholder. Cells are text areas,
 * because a command or key may span lines.
 */
function Rows({
  noun,
  columns,
  given = [],
}: {
  noun: string;
  columns: Record<string, string>;
  given?: string[][];
}): ReactNode {
  const [rows, setRows] = useState(() => given.map((cells, key) => ({ key, cells })));
  return (
    <fieldset className="field">
      <legend>{noun}s</legend>
      {rows.map(({ key, cells }, row) => (
        <div key={key} className="cells">
          {Object.entries(columns).map(([column, placeholder], n) => (
            <textarea
              key={column}
              name={noun}
              aria-label={`${noun} ${row + 1} ${column}`}
              className={noun === 'Secret' && n > 0 ? 'secret' : undefined}
              rows={1}
              spellCheck={false}
              autoComplete="off"
              placeholder={placeholder}
              defaultValue={cells[n]}
            />
          ))}
          <IconButton
            label={`Remove ${noun.toLowerCase()} ${row + 1}`}
            icon={X}
            onClick={() => setRows(rows.toSpliced(row, 1))}
          />
        </div>
      ))}
      <button
        type="button"
        className="button quiet"
        onClick={() => setRows([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, cells: [] }])}
      >
        <Plus />
        Add {noun.toLowerCase()}
      </button>
    </fieldset>
  );
}
