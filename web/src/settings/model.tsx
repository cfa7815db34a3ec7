import type { ReactNode } from 'react';
import { refresh, useApi } from '../hooks.js';
import { client } from '../session.js';
import { Field, type Values } from '../ui/form.js';
import { Loading } from '../ui/states.js';
import { SavedForm } from './saved-form.js';
import { Heading } from './section.js';

export function Model(): ReactNode {
  const { data, isLoading } = useApi('listModels');
  const save = ({ model = '', key }: Values) =>
    client
      .request('setModel', { body: { model, key: key || undefined } })
      .then(() => refresh('listModels'));
  return (
    <>
      <Heading
        title="Model"
        about="The default of tenon web, in every repository. It is tested with one small request."
      />
      {isLoading ? (
        <Loading />
      ) : (
        <SavedForm action="Test and save" onSave={save}>
          <Field
            label="Model"
            name="model"
            list="models"
            required
            defaultValue={data?.models[0]}
            placeholder="anthropic/claude-sonnet-5-6"
            hint="Such as openai/gpt-5.5 or ollama/qwen3. For a first download of local, run tenon setup."
          />
          <datalist id="models">
            {data?.models.map((it) => (
              <option key={it} value={it} />
            ))}
          </datalist>
          <Field
            label="API key"
            name="key"
            type="password"
            autoComplete="new-password"
            hint="Only if that provider is not set up yet. It is stored in a file that only you can read."
          />
        </SavedForm>
      )}
    </>
  );
}
