import { type ReactNode, useState } from 'react';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { Dialog, Field, type Values } from '../ui/form.js';
import { NewToken } from './new-token.js';
import { List } from './section.js';

export function Tokens(): ReactNode {
  const { data, error } = useApi('listTokens');
  const [token, setToken] = useState<string>();
  async function create({ label }: Values): Promise<void> {
    setToken((await client.request('createToken', { body: { label } })).token);
    await refresh('listTokens');
  }
  return (
    <>
      <List
        title="Tokens"
        about="Each signs in a browser, a terminal or a script."
        noun="token"
        items={data?.tokens}
        error={error}
        mayChange
        isEditable={false}
        describe={({ id, label, user, createdAt }) => ({
          key: id,
          name: label ?? `Token ${id.slice(0, 6)}`,
          detail: `${user} · made ${new Date(createdAt).toLocaleString('en', { dateStyle: 'medium', timeStyle: 'short' })}`,
        })}
        removal={{
          verb: 'Revoke',
          effect: 'Whatever uses it is signed out at once, and that may be this browser.',
          remove: ({ id }) =>
            client
              .request('revokeToken', { params: { tokenId: id } })
              .then(() => refresh('listTokens')),
        }}
        form={(_item, onClose) => (
          <Dialog title="Add a token" action="Create" onSubmit={create} onClose={onClose}>
            <Field label="What it is for" name="label" required placeholder="Laptop" />
          </Dialog>
        )}
      />
      {token && <NewToken token={token} onClose={() => setToken(undefined)} />}
    </>
  );
}
