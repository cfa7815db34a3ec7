import { type ComponentProps, type ReactNode, type SubmitEvent, useId } from 'react';
import { useAction } from '../hooks.js';
import { Problem, Spinner } from './states.js';

export type Values = Record<string, string | undefined>;

/** An `onSubmit` that gives the form's fields by name. */
export function submitted(
  handle: (values: Values, data: FormData) => unknown,
): (event: SubmitEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    handle(Object.fromEntries(data) as Values, data);
  };
}

type FieldProps = ComponentProps<'input'> & {
  label: string;
  hint?: string;
  choices?: Record<string, string>;
};

/** An input, or with `choices` a list. */
export function Field({ label, hint, choices, ...rest }: FieldProps): ReactNode {
  const id = useId();
  const { name, defaultValue } = rest;
  const shared = { id, name, defaultValue, 'aria-describedby': hint && `${id}-hint` };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {choices && (
        <select {...shared}>
          {Object.entries(choices).map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
      {!choices && <input autoComplete="off" spellCheck={false} {...rest} {...shared} />}
      {hint && (
        <p className="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

interface DialogProps {
  title: string;
  /** The name of its button. Without `onSubmit`, that is its only one. */
  action: string;
  isDangerous?: boolean;
  /** It closes when this succeeds. */
  onSubmit?(values: Values, data: FormData): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

function showModal(dialog: HTMLDialogElement | null): void {
  if (dialog && !dialog.open) dialog.showModal();
}

export function Dialog({
  title,
  action,
  isDangerous,
  onSubmit,
  onClose,
  children,
}: DialogProps): ReactNode {
  const id = useId();
  const { run, isBusy, problem } = useAction();
  // Closing it, and not just removing it, gives the focus back.
  const close = (): void => (document.getElementById(id) as HTMLDialogElement | null)?.close();
  async function submit(values: Values, data: FormData): Promise<void> {
    await onSubmit?.(values, data);
    close();
  }
  return (
    <dialog id={id} ref={showModal} aria-label={title} onClose={onClose}>
      <form onSubmit={submitted((values, data) => run(() => submit(values, data)))}>
        <h2>{title}</h2>
        {children}
        <Problem>{problem}</Problem>
        <div className="buttons">
          {onSubmit && (
            <button type="button" className="button" onClick={close}>
              Cancel
            </button>
          )}
          <button
            type="submit"
            className={`button ${isDangerous ? 'dangerous' : 'primary'}`}
            disabled={isBusy}
          >
            {isBusy && <Spinner />}
            {action}
          </button>
        </div>
      </form>
    </dialog>
  );
}
