import type { ReactNode } from 'react';
import { counted } from '../../../src/core/wording.js';
import { compact, dollars } from '../format.js';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { Field, type Values } from '../ui/form.js';
import { SavedForm } from './saved-form.js';
import { Heading, type SectionProps } from './section.js';

export function Limits({ me: { org }, isAdmin }: SectionProps): ReactNode {
  const usage = useApi('getUsage').data?.users;
  async function save({ runs, cost, models = '' }: Values): Promise<void> {
    const allowed = models.split(/[\s,]+/).filter(Boolean);
    const body = {
      maxRuns: Number(runs),
      maxMonthlyCost: cost ? Number(cost) : null,
      models: allowed.length > 0 ? allowed : null,
    };
    await client.request('setLimits', { body }).then(() => refresh('me', 'listModels'));
  }
  return (
    <>
      <Heading
        title="Limits"
        about={
          isAdmin
            ? 'Beyond one, a message is refused and its draft is kept.'
            : 'Only an admin can change them.'
        }
      />
      <SavedForm onSave={save} isDisabled={!isAdmin}>
        <Field
          label="Runs at once"
          name="runs"
          type="number"
          min={0}
          required
          defaultValue={org.maxRuns}
        />
        <Field
          label="Cost in a month, in US dollars"
          name="cost"
          type="number"
          min={0}
          step="any"
          placeholder="No limit"
          defaultValue={org.maxMonthlyCost ?? ''}
        />
        <Field
          label="Allowed models"
          name="models"
          placeholder="Any"
          defaultValue={org.models?.join(', ')}
          hint="Separate them with commas. * stands for any text."
        />
      </SavedForm>
      <Heading title="This month" about="The cost counts only models whose price is known." />
      <ul className="rows">
        {usage?.length === 0 && <li className="hint">Nothing has been spent.</li>}
        {usage?.map(({ user, requests, inputTokens, outputTokens, cost }) => (
          <li key={user}>
            <div>
              <strong>{user}</strong>
              <p className="hint">
                {counted(requests, 'request')} · {compact(inputTokens + outputTokens)} tokens
              </p>
            </div>
            {dollars(cost)}
          </li>
        ))}
      </ul>
    </>
  );
}
