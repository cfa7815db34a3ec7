import { codeOf, messageOf, TenonError } from '../../core/errors.js';
import type { ModelEvent } from '../../core/model.js';
import { describeActivity } from '../../core/view/describe.js';
import { credentialsFile, readCredentials, withCredentials } from '../../models/credentials.js';
import { PROVIDERS } from '../../models/providers.js';
import { resolveModel } from '../../models/resolve-model.js';
import { saveCredentials, saveSetting } from '../../settings/save-settings.js';
import { readSettings, settingsFile } from '../../settings/settings-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { withoutKeys } from '../../threads/open-project.js';
import type { Place } from '../../workspace/paths.js';
import { canAsk, confirm, frame, tell } from '../prompts.js';
import { TEST_LIMITS, testModel } from '../test-model.js';
import { paint } from '../tui/draw/style.js';
import { prose } from '../tui/draw/text.js';
import { Screen } from '../tui/screen/screen.js';
import { describeBesideSpinner } from '../tui/thread/activity-rows.js';
import { type Chosen, chooseModel } from './choose-model.js';
import { offerCommand } from './offer-command.js';
import { offerSandbox } from './offer-sandbox.js';

/**
 * `tenon setup`. Returns the chosen model, after testing it and saving it as the user's default.
 */
export async function setUp(place: Place): Promise<string> {
  if (!canAsk()) {
    const fix = 'In a script, set TENON_MODEL and a key. See docs/models.md.';
    throw new TenonError('usage', `Setup needs a terminal. ${fix}`);
  }
  // Fail on an invalid settings file before the user pastes a key, since saving would fail later.
  await readSettings(tenonHome());
  return guide(place).catch((error) => {
    if (codeOf(error) !== 'stopped') throw error;
    throw new TenonError('stopped', 'Setup was left. To go on: tenon setup');
  });
}

async function guide(place: Place): Promise<string> {
  frame('intro', 'Tenon setup');
  let chosen: Chosen | undefined;
  do chosen = await chooseModel();
  while (!chosen || !(await mayReplace(chosen)) || !(await answers(chosen)));
  await save(chosen);
  await offerSandbox(place);
  await offerCommand();
  frame('outro', 'Tenon is ready. If anything seems wrong later: tenon doctor');
  return chosen.model;
}

/**
 * Asks before overwriting a stored key. Only one key is stored per provider, and the old one may be
 * hard to get again.
 */
async function mayReplace({ credentials = {} }: Chosen): Promise<boolean> {
  const stored = readCredentials();
  const [name] = Object.keys(credentials).filter(
    (it) => stored[it]?.key && stored[it].key !== credentials[it]?.key,
  );
  return (
    !name || confirm(`This replaces the stored key for ${stored[name]?.url ?? name}. Go on?`, false)
  );
}

async function answers({ model, credentials }: Chosen): Promise<boolean> {
  try {
    // Test the credentials that were just entered, ignoring any that the environment has for the
    // provider.
    const others = { ...withoutKeys(process.env), OPENAI_COMPATIBLE_BASE_URL: undefined };
    const env = credentials ? withCredentials(others, credentials) : undefined;
    tell('success', `${await Screen.use((screen) => watchTest(screen, model, env))}.`);
    return true;
  } catch (error) {
    tell('error', `${messageOf(error)}\nNothing was saved.`);
    return false;
  }
}

function watchTest(screen: Screen, model: string, env?: NodeJS.ProcessEnv): Promise<string> {
  const stop = new AbortController();
  let doing = `Asking ${model} for a word…`;
  screen.base = {
    draw: ({ columns }) => ({ rows: ['', ...prose(doing, columns), paint.dim('Esc stops')] }),
    onKey({ name }) {
      if (name === 'escape' || name === 'ctrl+c') stop.abort(new Error('The test was stopped.'));
    },
  };
  const onEvent = (event: ModelEvent): void => {
    if (event.type === 'model.preparing')
      doing = describeBesideSpinner({ ...event, kind: 'preparing' });
    if (event.type === 'model.retrying')
      doing = describeActivity({ ...event, kind: 'retrying', speaker: '' });
    screen.refresh();
  };
  return testModel(resolveModel(model, { env, limits: TEST_LIMITS }), {
    signal: stop.signal,
    onEvent,
  });
}

async function save({ model, credentials }: Chosen): Promise<void> {
  if (credentials) await saveCredentials(credentials);
  await saveSetting(tenonHome(), 'model', model);
  const hasKey = Object.values(credentials ?? {}).some(({ key }) => key);
  const stored = `\nThe ${hasKey ? 'key' : 'address'} is in ${credentialsFile()}, which only you can read.`;
  tell(
    'info',
    `It is now your default, in ${settingsFile(tenonHome())}.${credentials ? stored : ''}`,
  );
  const rivals = PROVIDERS.filter(({ name }) => credentials?.[name]).flatMap((it) =>
    it.selfHosted ? [it.urlVariable] : it.keyVariables,
  );
  for (const name of ['TENON_MODEL', ...rivals].filter((it) => process.env[it]?.trim())) {
    tell('warn', `${name} is set, and wins over what was saved. Unset it to use this choice.`);
  }
}
