import { Check } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useAction } from '../hooks.js';
import { submitHandler, type Values } from '../ui/form.js';
import { ErrorMessage, Spinner } from '../ui/states.js';

export function SavedForm({
  action = 'Save',
  isDisabled,
  onSave,
  children,
}: {
  action?: string;
  isDisabled?: boolean;
  onSave(values: Values): Promise<unknown>;
  children: ReactNode;
}): ReactNode {
  const { run, isBusy, problem } = useAction();
  const [isSaved, setIsSaved] = useState(false);
  return (
    <form
      onChange={() => setIsSaved(false)}
      onSubmit={submitHandler((values) => run(() => onSave(values).then(() => setIsSaved(true))))}
    >
      <fieldset className="card" disabled={isDisabled}>
        {children}
        <ErrorMessage>{problem}</ErrorMessage>
        <div className="buttons" hidden={isDisabled}>
          <span role="status" className="note" data-tone="success">
            {isSaved && (
              <>
                <Check />
                Saved
              </>
            )}
          </span>
          <button type="submit" className="button primary" disabled={isBusy}>
            {isBusy && <Spinner />}
            {action}
          </button>
        </div>
      </fieldset>
    </form>
  );
}
