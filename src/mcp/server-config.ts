/** A program that Tenon starts, and that speaks MCP on its stdin and stdout. */
type StdioConfig = {
  type?: 'stdio';
  command: string;
  args?: string[];
  env?: Record<string, string>;
  /** Relative to the project's root, where it starts by default. */
  cwd?: string;
};

/** `sse` is the transport that Streamable HTTP replaced. */
type HttpConfig = { type?: 'http' | 'sse'; url: string; headers?: Record<string, string> };

/** How to reach an MCP server. `${NAME}` and `${NAME:-default}` stand for variables. */
export type McpServerConfig = (StdioConfig | HttpConfig) & {
  disabled?: boolean;
  /** How many milliseconds a call may go without a result or progress. Five minutes by default. */
  timeout?: number;
};

type Variables = Record<string, string | undefined>;

export interface ServerSetting {
  root: string;
  /** What a server's process gets. It should hold no secret. */
  env: Variables;
  /** What `${NAME}` may stand for. */
  variables: Variables;
  cacheFolder: string;
  /** How long a server that was never seen may hold up a run, and how long any may take to start. */
  deadlines?: { firstMs?: number; connectMs?: number };
}

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;
/** What follows `--api-key`, `token=` or `Bearer`, and the password of an address. */
const SECRET_IN_TARGET =
  /(?<=(?:key|token|secret|password|bearer)[ =])[^\s&]+|(?<=:\/\/[^\s/:]{0,99}:)[^\s/@]+(?=@)/gi;
/** Anything shorter may be a common word, and is no secret worth having. */
const SHORTEST_SECRET = 8;

export interface Expanded {
  config: McpServerConfig;
  /** Takes out of a message whatever came from a variable, a header or `env`. */
  mask(text: string): string;
}

/** Fills in the variables. Throws for one that is not set and has no default. */
export function expand(config: McpServerConfig, variables: Variables): Expanded {
  const used: string[] = [];
  const fill = (text: string): string =>
    text.replace(VARIABLE, (_all, name: string, otherwise?: string) => {
      const value = variables[name] || (otherwise ?? variables[name]);
      if (value === undefined) throw new Error(`it needs the variable ${name}, which is not set`);
      used.push(value);
      return value;
    });
  const filled: McpServerConfig = JSON.parse(JSON.stringify(config), (_key, value) =>
    typeof value === 'string' ? fill(value) : value,
  );
  return { config: filled, mask: maskFor(filled, used) };
}

/** Hides `others`, and whatever a server's settings hold that may be a secret. */
export function maskFor(config: McpServerConfig, others: string[]): (text: string) => string {
  const stated = Object.values(('url' in config ? config.headers : config.env) ?? {});
  const inTarget = [...targetOf(config).matchAll(SECRET_IN_TARGET)].map(([found]) => found);
  const secrets = [
    ...stated,
    ...stated.flatMap((it) => it.split(' ').slice(1)),
    ...inTarget,
    ...others,
  ].filter(
    (text) => text.length >= SHORTEST_SECRET && !text.startsWith('/') && !text.startsWith('${'),
  );
  return (text) => secrets.reduce((all, it) => all.replaceAll(it, '[hidden]'), text);
}

/** What would run or be reached, as it was written. */
export function targetOf(config: McpServerConfig): string {
  return 'url' in config ? config.url : [config.command, ...(config.args ?? [])].join(' ');
}
