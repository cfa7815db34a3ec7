import type { ReactNode } from 'react';
import { useAction, useTitle } from './hooks.js';
import { signIn } from './session.js';
import { Field, submitHandler } from './ui/form.js';
import { Logo } from './ui/marks.js';
import { ErrorMessage } from './ui/states.js';

export function SignIn({ problem }: { problem?: string }): ReactNode {
  const action = useAction();
  useTitle('Sign in');
  return (
    <main className="sign-in">
      <form onSubmit={submitHandler((values) => action.run(() => signIn(values.token ?? '')))}>
        <Logo />
        <h1>Sign in to Tenon</h1>
        <Field
          label="Token"
          name="token"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
        />
        <ErrorMessage>{action.problem ?? problem}</ErrorMessage>
        <button type="submit" className="button primary" disabled={action.isBusy}>
          Sign in
        </button>
        <p className="hint">
          An admin of your organization can give you a token. With <code>tenon web</code>, open the
          link that it printed.
        </p>
      </form>
    </main>
  );
}
