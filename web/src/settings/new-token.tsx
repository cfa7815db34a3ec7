import type { ReactNode } from 'react';
import { CopyButton } from '../ui/buttons.js';
import { Dialog } from '../ui/form.js';

export function NewToken({ token, onClose }: { token: string; onClose(): void }): ReactNode {
  return (
    <Dialog title="Copy the token" action="Done" onClose={onClose}>
      <p>It is shown only this once.</p>
      <div className="token">
        <code>{token}</code>
        <CopyButton text={token} label="Copy token" />
      </div>
    </Dialog>
  );
}
