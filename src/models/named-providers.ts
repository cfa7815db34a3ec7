// The providers that a user names, such as a company's gateway: their format, and its checks.
import * as z from 'zod';
import { preview } from '../core/clip.js';
import { TenonError } from '../core/errors.js';
import { makerOf } from './catalogue.js';
import type { ModelFacts } from './facts.js';
import { HEADER_NAME, HEADER_VALUE, problemWithReferences, variablesIn } from './headers.js';
import {
  APIS,
  type NamedModel,
  type NamedProvider,
  type NamedProviders,
  type Provider,
} from './provider.js';
import { PROVIDERS, providerNamed } from './providers.js';

/** A header may quote these, but they are no secrets and commands need them. */
const ORDINARY_VARIABLES = /^(USER|LOGNAME|HOME|HOSTNAME|PATH|PWD|SHELL|LANG|TERM|CI)$/;

/** No message quotes a value, since it may be a key in the wrong place. */
function schemaOfProvider(): z.ZodType<NamedProvider> {
  const must = (what: string) => ({ error: `must be ${what}` });
  const fields = <Shape extends z.ZodRawShape>(shape: Shape) => {
    const names = Object.keys(shape).join(', ');
    return z.strictObject(shape, {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? `has no field "${preview(String(issue.keys[0]), 24)}". Its fields are ${names}`
          : `must have fields, out of ${names}`,
    });
  };
  const tokens = z.int(must('a whole number of tokens, in digits alone')).positive().optional();
  const dollars = z.number(must('dollars for a million tokens, such as 3 or 0.25')).nonnegative();
  const cached = dollars.optional();
  const model = fields({
    like: z
      .string(must("a model's id, such as claude-opus-5-6"))
      .trim()
      .transform((id) => id.replace(/^(anthropic|openai|google)\//, ''))
      .refine(
        makerOf,
        must('the id of a Claude, GPT or Gemini model. For others, give the figures'),
      )
      .optional(),
    contextWindow: tokens,
    maxOutputTokens: tokens,
    price: fields({
      input: dollars,
      output: dollars,
      cacheRead: cached,
      cacheWrite: cached,
    }).optional(),
  });
  const header = z
    .string(must('text. Put it in quotes'))
    .trim()
    .regex(HEADER_VALUE, must('one line of ASCII text'))
    .superRefine((value, context) => {
      const problem = problemWithReferences(value);
      if (problem) context.addIssue(problem);
    });
  return fields({
    api: z.enum(APIS, must(`one of ${APIS.join(', ')}`)),
    url: z
      .string(must('a URL that starts with http(s)://'))
      .trim()
      .regex(/^https?:\/\/[^\s$]+$/i)
      .optional(),
    keyVariable: z
      .string(must('the name of the variable that holds the key, such as CORP_KEY'))
      .trim()
      .regex(/^([A-Z_][A-Z\d_]*|[a-z_]+)$/)
      .optional(),
    headers: z
      .record(z.string().regex(HEADER_NAME), header, must('a header, as in { x-team: payments }'))
      .optional(),
    models: z
      .record(
        z.string(),
        // A model may be listed with nothing after its colon.
        z.preprocess((value) => value ?? {}, model),
        must('models by their ids, as in { big: { like: claude-opus-5-6 } }'),
      )
      .optional(),
  }).refine(({ api, url }) => url || api !== 'openai-compatible', 'needs a url');
}

/** A mistake in the field at `path`, which starts with `providers`. */
export class ProviderSettingError extends TenonError {
  readonly path: string[];

  constructor(message: string, path: string[]) {
    super('usage', message);
    this.path = path;
  }
}

/** Throws a message that names the field at fault. */
export function parseProviders(providers: object): NamedProviders {
  const schema = schemaOfProvider();
  const entries = Object.entries(providers).map(([name, value]) => {
    const fault = (path: PropertyKey[], problem: string, unknown: string[] = []): TenonError => {
      const keys = ['providers', name, ...path.map(String)];
      const field = keys.map((it) => preview(it, 40)).join('.');
      return new ProviderSettingError(`${field} ${problem}.`, [...keys, ...unknown.slice(0, 1)]);
    };
    if (name === 'local' || PROVIDERS.some((it) => it.name === name)) {
      throw fault([], `has a built-in provider's name. Choose another, such as my-${name}`);
    }
    if (!/^\w[\w.-]*$/.test(name)) throw fault([], 'needs a name of letters, digits and hyphens');
    const { data, error } = schema.safeParse(value);
    const [issue] = error?.issues ?? [];
    if (issue) throw fault(issue.path, issue.message, 'keys' in issue ? issue.keys : []);
    return [name, data];
  });
  return Object.fromEntries(entries);
}

/** The built-in providers, followed by the named ones. */
export function allProviders(named: NamedProviders = {}): Provider[] {
  const providers = Object.entries(named).map(([name, config]): Provider => {
    const builtIn = providerNamed(config.api);
    return {
      ...builtIn,
      name,
      config,
      title: undefined,
      defaultModel: Object.keys(config.models ?? {})[0] ?? builtIn.defaultModel,
      keyVariables: config.keyVariable ? [config.keyVariable] : [],
      selfHosted: builtIn.selfHosted && isNearby(config.url ?? ''),
    };
  });
  return [...PROVIDERS, ...providers];
}

/** Whether a server is on this machine or the local network, as one that runs small models is. */
function isNearby(url: string): boolean {
  const host = URL.canParse(url) ? new URL(url).hostname : '';
  return /^(127|10|0|192\.168|172\.(1[6-9]|2\d|3[01]))\.[\d.]+$|^[^.]+$|\.local$|\.docker\.internal$/.test(
    host,
  );
}

/** The variables that hold the providers' keys, or parts of their headers. */
export function secretVariablesOf(named: NamedProviders = {}): string[] {
  return Object.values(named)
    .flatMap(({ keyVariable, headers = {} }) => [
      keyVariable ?? [],
      ...Object.values(headers).map(variablesIn),
    ])
    .flat()
    .filter((name) => !ORDINARY_VARIABLES.test(name));
}

/** The figures that the user gave, which override those of the catalogue and of the server. */
export function ownFacts({ contextWindow, maxOutputTokens, price }: NamedModel = {}): ModelFacts {
  const facts: ModelFacts = {
    ...(contextWindow && { window: contextWindow }),
    ...(maxOutputTokens && { maxOutput: maxOutputTokens }),
  };
  if (!price) return facts;
  const { input, output, cacheRead = input, cacheWrite = input } = price;
  const rates = [input, output, cacheRead, cacheWrite] as const;
  return { ...facts, rates, longPrompt: undefined, isInherited: false };
}
