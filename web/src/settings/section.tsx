// The components and types that the settings sections share.
import { Pencil, Plus, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ReplyOf } from '../../../src/api/routes.js';
import { IconButton } from '../ui/buttons.js';
import { Dialog } from '../ui/form.js';
import { ErrorMessage, Loading } from '../ui/states.js';

export type SectionProps = { me: ReplyOf<'me'>; isAdmin: boolean };

export function Heading({
  title,
  about,
  children,
}: {
  title: string;
  about: string;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="section-title">
      <div>
        <h2>{title}</h2>
        <p>{about}</p>
      </div>
      {children}
    </div>
  );
}

interface ListProps<T> {
  title: string;
  about: string;
  /** The singular name of an item, such as "token". */
  noun: string;
  items: readonly T[] | undefined;
  error: Error | undefined;
  mayChange: boolean;
  /** `key` defaults to `name`. */
  describe(item: T): { name: string; detail: string; key?: string };
  /** Renders the dialog that edits `item`, or that adds an item if it is undefined. */
  form(item: T | undefined, onClose: () => void): ReactNode;
  isEditable?: boolean;
  removal: { verb?: string; effect: string; remove(item: T): Promise<unknown> };
}

export function List<T>({
  title,
  about,
  noun,
  items,
  error,
  mayChange,
  describe,
  form,
  isEditable = true,
  removal,
}: ListProps<T>): ReactNode {
  const [editing, setEditing] = useState<{ item?: T }>();
  const [removing, setRemoving] = useState<T>();
  const { verb = 'Remove' } = removal;
  return (
    <>
      <Heading title={title} about={mayChange ? about : `${about} Only an admin can change them.`}>
        {mayChange && (
          <button type="button" className="button primary" onClick={() => setEditing({})}>
            <Plus />
            Add {noun}
          </button>
        )}
      </Heading>
      <ErrorMessage>{error?.message}</ErrorMessage>
      {!items && !error && <Loading />}
      {items && (
        <ul className="rows">
          {items.length === 0 && <li className="hint">There is no {noun} yet.</li>}
          {items.map((item) => {
            const { name, detail, key = name } = describe(item);
            return (
              <li key={key}>
                <div>
                  <strong>{name}</strong>
                  <p className="hint">{detail}</p>
                </div>
                {mayChange && isEditable && (
                  <IconButton
                    label={`Edit ${name}`}
                    icon={Pencil}
                    onClick={() => setEditing({ item })}
                  />
                )}
                {mayChange && (
                  <IconButton
                    label={`${verb} ${name}`}
                    icon={Trash2}
                    onClick={() => setRemoving(item)}
                  />
                )}
              </li>
            );
          })}
        </ul>
      )}
      {editing && form(editing.item, () => setEditing(undefined))}
      {removing && (
        <Dialog
          title={`${verb} ${describe(removing).name}?`}
          action={verb}
          isDangerous
          onSubmit={() => removal.remove(removing)}
          onClose={() => setRemoving(undefined)}
        >
          <p>{removal.effect}</p>
        </Dialog>
      )}
    </>
  );
}

/** Throws if the name is taken, because saving would overwrite the existing item. */
export function assertNew(name: string, taken: readonly { name: string }[] = []): void {
  if (taken.some((it) => it.name === name)) throw new Error(`There is one named ${name} already.`);
}
