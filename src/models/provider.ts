// What Tenon knows of a provider: a built-in one, a cloud, or one that the user names.

export type ProviderName =
  | 'anthropic'
  | 'openai'
  | 'google'
  | 'openrouter'
  | 'openai-compatible'
  | 'ollama'
  | 'bedrock'
  | 'vertex'
  | 'azure';

export interface Provider {
  /** What comes before the slash in a model's name. */
  name: string;
  /** The built-in provider whose protocol it speaks. */
  api: ProviderName;
  /** The user's settings, for a named provider. It then reads no variable of the built-in one. */
  config?: NamedProvider;
  cloud?: Cloud;
  /** The vendor's name. `tenon setup` offers only the providers that have a title. */
  title?: string;
  defaultModel: string;
  /** In order of precedence. */
  keyVariables: readonly string[];
  urlVariable: string;
  defaultUrl?: string;
  /** Set if the user must give the address. */
  urlExample?: string;
  /** Turns the variable's value into the root of the API. */
  toBaseUrl?(value: string): string;
  /** The variable that holds further headers. */
  headersVariable?: string;
  /** Often a small model on the user's machine: it needs no key, and may be slow. */
  selfHosted?: boolean;
}

interface Cloud {
  /** Other variables that give the address, after `urlVariable`. */
  urlVariables: readonly string[];
  /** The hosts of the cloud's model service, without those that its customers rent. */
  hosts: RegExp;
  /** The variables that give access to the whole account, and that other programs read too. */
  accountSecrets: readonly string[];
  /** The maker's id of a model that the cloud spells in its own way. */
  makersId?(id: string): string | undefined;
  /** What to do about missing or expired credentials. */
  signIn(env: Record<string, string>): string;
  /** What to check when a model is not found. */
  notFound: string;
}

export const APIS = [
  'openai-compatible',
  'anthropic',
  'openai',
  'google',
  'bedrock',
  'vertex',
  'azure',
] as const;

/** A service that is used as `NAME/MODEL`. */
export type NamedProvider = {
  /** The protocol that it speaks. */
  api: (typeof APIS)[number];
  /** The root of its API. By default, the vendor's own. */
  url?: string;
  /** The name of the variable that holds its key. */
  keyVariable?: string;
  /** Sent with every request. `${NAME}` and `${NAME:-default}` expand to variables. */
  headers?: Record<string, string>;
  /** What is known of its models, by the id that it serves them under. Others may be used too. */
  models?: Record<string, NamedModel>;
};

export type NamedModel = {
  /** The known model that this one is, such as `claude-opus-5-6`. */
  like?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  /** US dollars for a million tokens. Cached tokens cost as much as other input by default. */
  price?: { input: number; output: number; cacheRead?: number; cacheWrite?: number };
};

export type NamedProviders = Readonly<Record<string, NamedProvider>>;
