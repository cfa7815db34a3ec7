import { type ReactNode, useState } from 'react';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { Dialog, Field, type Values } from '../ui/form.js';
import { NewToken } from './new-token.js';
import { List, type SectionProps } from './section.js';

const ROLES = { member: 'Member', admin: 'Admin' };

export function Members({ me, isAdmin }: SectionProps): ReactNode {
  const { data, error } = useApi('listMembers');
  const [token, setToken] = useState<string>();
  const changed = () => refresh('listMembers', 'me');
  async function save({ name = '', email, role: given }: Values, known?: string): Promise<void> {
    const role = given === 'admin' ? 'admin' : 'member';
    if (known) await client.request('setRole', { params: { name: known }, body: { role } });
    else {
      const body = { name, role, email: email || undefined } as const;
      const added = await client.request('addMember', { body });
      setToken(added.token);
    }
    await changed();
  }
  return (
    <>
      <List
        title="Members"
        about={`The people of ${me.org.name}, who can read each other’s threads.`}
        noun="member"
        items={data?.members}
        error={error}
        mayChange={isAdmin}
        describe={({ name, role }) => ({ name, detail: ROLES[role] })}
        removal={{
          effect: 'Their tokens are revoked, and their runs are stopped.',
          remove: ({ name }) => client.request('removeMember', { params: { name } }).then(changed),
        }}
        form={(member, onClose) => (
          <Dialog
            title={member ? `Edit ${member.name}` : 'Add a member'}
            action="Save"
            onSubmit={(values) => save(values, member?.name)}
            onClose={onClose}
          >
            {!member && <Field label="Name" name="name" required />}
            {!member && (
              <Field
                label="Email"
                name="email"
                type="email"
                hint="For the commits of their threads."
              />
            )}
            <Field label="Role" name="role" defaultValue={member?.role} choices={ROLES} />
          </Dialog>
        )}
      />
      {token && <NewToken token={token} onClose={() => setToken(undefined)} />}
    </>
  );
}
