import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { type GitSetting, settingsAsVariables } from '../../workspace/git/read-only.js';
import { Git } from './git.js';

const LIMITS = { timeoutMs: 900_000, maxBytes: 32_000_000 };

/** The only variables that git inherits. Without HOME it finds none of the operator's credentials. */
const PASSED =
  /^(PATH|SSH_AUTH_SOCK|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)|(HTTPS?|ALL|NO)_PROXY)$/i;

const SETTINGS: GitSetting[] = [
  ['core.quotePath', 'false'],
  // Working copies read these objects as alternates, so git must never prune any.
  ['gc.auto', '0'],
  ['maintenance.auto', 'false'],
  ['http.followRedirects', 'false'],
  ['http.lowSpeedLimit', '1'],
  ['http.lowSpeedTime', '120'],
  ['core.fsync', 'committed'],
];

/** A bare repository of the server's own. No sandbox can write to it, so its configuration can be trusted. */
export class ServerRepository extends Git {
  readonly folder: string;

  constructor(folder: string) {
    super(async (args, { env, input } = {}) => {
      const result = await runServerGit(folder, args, {
        env,
        input: input === undefined ? undefined : [Buffer.from(input)],
      });
      return { ...result, stdout: result.stdout.toString() };
    });
    this.folder = folder;
  }

  get objects(): string {
    return join(this.folder, 'objects');
  }

  /** Creates the repository if needed, and clears a killed git's locks. Call it while no git runs in it. */
  async ensure(prepare?: (folder: string) => void): Promise<void> {
    if (existsSync(this.folder)) {
      const refs = readdirSync(join(this.folder, 'refs'), {
        recursive: true,
        encoding: 'utf8',
      }).map((it) => join('refs', it));
      const locks = [...readdirSync(this.folder), ...refs].filter((it) => it.endsWith('.lock'));
      for (const lock of locks) rmSync(join(this.folder, lock));
      return;
    }
    const fresh = new ServerRepository(`${this.folder}.new`);
    rmSync(fresh.folder, { recursive: true, force: true });
    mkdirSync(dirname(fresh.folder), { recursive: true, mode: 0o700 });
    await fresh.run(['init', '--quiet', '--bare', '--template=']);
    prepare?.(fresh.folder);
    renameSync(fresh.folder, this.folder);
  }
}

export function runServerGit(
  folder: string,
  args: string[],
  options: {
    env?: Record<string, string>;
    input?: Iterable<Buffer>;
    maxBytes?: number;
    signal?: AbortSignal;
  },
): ReturnType<typeof runProgram> {
  const passed = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => PASSED.test(name)),
  );
  const given = options.env ?? {};
  const env = {
    ...passed,
    ...given,
    ...settingsAsVariables(SETTINGS, given),
    GIT_DIR: folder,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_ALLOW_PROTOCOL: 'http:https:ssh:file',
    GIT_TERMINAL_PROMPT: '0',
    GIT_SSH_COMMAND: 'ssh -o BatchMode=yes',
    HOME: '/nonexistent',
    LC_ALL: 'C',
  };
  return runProgram('git', args, { ...LIMITS, ...options, cwd: '/', env });
}
