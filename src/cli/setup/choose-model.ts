// The menu of `tenon setup` in which the user picks a model and enters its key or address.
import { counted, sizeInWords } from '../../core/wording.js';
import { type Credentials, withCredentials } from '../../models/credentials.js';
import { localModelStatus } from '../../models/local/status.js';
import { PROVIDERS } from '../../models/providers.js';
import { askSecret, askText, type Option, printStatus, select } from '../prompts.js';
import { findSources, type ModelSource, serverAt } from './find-models.js';

const OFFERED = PROVIDERS.flatMap((value) => (value.title ? { value, label: value.title } : []));
const VENDORS = OFFERED.filter(({ value }) => !value.cloud);
const CLOUDS = OFFERED.filter(({ value }) => value.cloud);

export interface ChosenModel {
  model: string;
  /** Saved only if the model passes the test request. */
  credentials?: Credentials;
}

/** One entry of the setup menu. Resolves to undefined if the user ends up without a model. */
type ModelPicker = () => Promise<ChosenModel | undefined>;

const NOT_A_SUBSCRIPTION =
  'A chat subscription (Claude, ChatGPT, Gemini) is not an API key.\n' +
  "A key comes from the provider's developer console, and is billed by use.";

/** The default for the address prompt, so that a wrong key does not mean retyping the address. */
let lastAddress = 'http://127.0.0.1:8000/v1';

export async function chooseModel(): Promise<ChosenModel | undefined> {
  const [sources, local] = await Promise.all([
    findSources(withCredentials(process.env)),
    localModelStatus('local', process.env),
  ]);
  if (sources.length === 0) {
    printStatus(
      'info',
      'No key is in the environment, and no Ollama, LM Studio or llama.cpp is running.',
    );
  }
  printStatus('info', NOT_A_SUBSCRIPTION);
  const cost = local.downloadBytes ? `downloads ${sizeInWords(local.downloadBytes)}` : 'is ready';
  const pickers: Option<ModelPicker>[] = [
    ...sources.map((source) => {
      const { kind, title, where, models } = source;
      const count = kind === 'key' ? '' : `, ${counted(models.length, 'model')}`;
      return { label: `${title}: ${where}${count}`, value: () => fromSource(source) };
    }),
    {
      label: 'Paste an API key',
      hint: VENDORS.map(({ label }) => label).join(', '),
      value: withNewKey,
    },
    { label: 'Give the address of an OpenAI-compatible server', value: onNewServer },
    {
      label: `A small model inside Tenon: no account, ${cost}`,
      hint: `${local.title}; good for questions and small edits`,
      value: async () => ({ model: 'local' }),
    },
    {
      label: 'A cloud account that you are signed in to',
      hint: CLOUDS.map(({ label }) => label).join(', '),
      value: inCloud,
    },
  ];
  return (await select('Where is your model?', pickers))();
}

async function fromSource({
  title,
  models,
  credentials,
}: ModelSource): Promise<ChosenModel | undefined> {
  const [first, second] = models;
  if (!first) {
    const fix = title === 'Ollama' ? 'Get one with `ollama pull NAME`' : 'Load one there';
    printStatus('warn', `${title} has no model. ${fix}, then choose it again.`);
    return undefined;
  }
  const options = models.map((value) => ({ value, label: value.slice(value.indexOf('/') + 1) }));
  return { model: second ? await select('Which model?', options) : first, credentials };
}

async function withNewKey(): Promise<ChosenModel | undefined> {
  const { name, defaultModel, urlVariable } = await select('Whose key?', VENDORS);
  const url = process.env[urlVariable]?.trim() || undefined;
  if (url) printStatus('info', `${urlVariable} is set, so the key goes to that address.`);
  // People often paste a whole `export KEY="..."` line from a shell profile or a .env file.
  const key = (await askSecret('Paste the key')).replace(/^(export )?[A-Z_]+=|["']/g, '');
  return key
    ? { model: `${name}/${defaultModel}`, credentials: { [name]: { key, url } } }
    : undefined;
}

/** Nothing is stored but the model's name, since the cloud's own tools keep the credentials. */
async function inCloud(): Promise<ChosenModel> {
  const { name, defaultModel } = await select('Which cloud?', CLOUDS);
  const message = name === 'azure' ? "The deployment's name" : "The model's id";
  return { model: `${name}/${await askText({ message, defaultValue: defaultModel })}` };
}

async function onNewServer(): Promise<ChosenModel | undefined> {
  const typed = await askText({ message: 'Its address', defaultValue: lastAddress });
  lastAddress = typed;
  const address = (typed.includes('://') ? typed : `http://${typed}`).replace(/\/+$/, '');
  const url = /^\w+:\/\/[^/]+$/.test(address) ? `${address}/v1` : address;
  const key = (await askSecret('Its key, if it needs one')) || undefined;
  const [source] = await serverAt('That server', { url, key }, process.env);
  if (source) return fromSource(source);
  printStatus('warn', `No list of models came from ${url}/models.`);
  const id = await askText({ message: "The model's name", defaultValue: 'default' });
  return { model: `openai-compatible/${id}`, credentials: { 'openai-compatible': { url, key } } };
}
