import { ArchiveRestore, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ServerThread } from '../../../src/api/schemas.js';
import { refresh, useAction } from '../hooks.js';
import { client } from '../session.js';
import { IconButton } from '../ui/buttons.js';
import { Dialog } from '../ui/form.js';
import { ErrorMessage } from '../ui/states.js';

/** The button that deletes a thread, or restores a deleted thread. */
export function DeleteOrRestore({ thread: { id, deleted } }: { thread: ServerThread }): ReactNode {
  const [isAsking, setIsAsking] = useState(false);
  if (deleted) return <Restore id={id} />;
  return (
    <>
      <IconButton label="Delete thread" icon={Trash2} onClick={() => setIsAsking(true)} />
      {isAsking && (
        <Dialog
          title="Delete this thread?"
          action="Delete"
          isDangerous
          onSubmit={() => client.delete(id).then(changed)}
          onClose={() => setIsAsking(false)}
        >
          <p>It leaves the list, and can be restored at this address. Its branch stays.</p>
        </Dialog>
      )}
    </>
  );
}

function Restore({ id }: { id: string }): ReactNode {
  const { run, isBusy, problem } = useAction();
  const restore = () => run(() => client.restore(id).then(changed));
  return (
    <>
      <button type="button" className="button" disabled={isBusy} onClick={restore}>
        <ArchiveRestore />
        Restore
      </button>
      <ErrorMessage>{problem}</ErrorMessage>
    </>
  );
}

function changed(): ReturnType<typeof refresh> {
  return refresh('listThreads', 'getThread');
}
