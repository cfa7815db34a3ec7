import { join } from 'node:path';
import { shellWord } from '../../core/shell-word.js';
import { LiveOutput } from '../commands/live-output.js';
import { realPath, userHome } from '../paths.js';
import { SYSTEM_PATH } from '../sandbox/layout.js';
import { createSandbox, type Sandbox } from '../sandbox/sandbox.js';
import { trustedPath } from '../trusted-path.js';
import { type Launch, type LaunchOptions, launchFor } from './launch.js';
import type { Snippet, SnippetLimits, SnippetOutcome } from './snippet.js';
import { withSnippetFolder } from './snippet-folder.js';
import { supervise } from './supervise.js';

interface RunOptions extends LaunchOptions {
  /** Tenon's own folder. */
  home: string;
  /** Other folders that commands can write to. */
  added?: readonly string[];
  limits: SnippetLimits;
  signal: AbortSignal;
  onOutput(text: string): void;
}

/** Runs a snippet in a sandbox that is made for it and ends with it. Rejects on an abort. */
export async function runInSandbox(snippet: Snippet, options: RunOptions): Promise<SnippetOutcome> {
  const { limits, signal } = options;
  const launch = await launchFor(snippet, options);
  launch.files.stdin = snippet.input ?? '';
  return withSnippetFolder(launch.files, async (folder, cwd) => {
    signal.throwIfAborted();
    const sandbox = await sandboxFor(folder, cwd, launch, options);
    const close = () => sandbox.close();
    const live = new LiveOutput(options.onOutput);
    const request = { command: commandFor(launch, limits), cwd, env: { PATH: SYSTEM_PATH } };
    signal.addEventListener('abort', close);
    try {
      const outcome = await supervise(
        (onOutput) => sandbox.run({ ...request, onOutput }),
        limits,
        (text) => signal.aborted || live.add(text),
        (group) => sandbox.residentBytes(group),
      );
      signal.throwIfAborted();
      return outcome;
    } finally {
      signal.removeEventListener('abort', close);
      live.close();
      await close();
    }
  });
}

function sandboxFor(
  folder: string,
  work: string,
  launch: Launch,
  options: RunOptions,
): Promise<Sandbox> {
  const { root, added = [], home, env } = options;
  const layout = {
    writable: [work],
    temporary: join(folder, 'tmp'),
    readOnly: [...Object.keys(launch.files).map((name) => join(folder, name)), ...launch.readable],
    // These would be visible only if they lay in a system folder such as /usr or /opt.
    hidden: [root, home, realPath('/', userHome(env))].filter((path) => path !== '/'),
  };
  const PATH = trustedPath(env.PATH, [root, ...added]);
  return createSandbox(async () => layout, { env: { PATH } });
}

/**
 * `ulimit -d` counts native memory too and, unlike `-v`, not the gigabytes that V8 only reserves.
 * It fails only where a lower limit holds already. OpenBLAS would claim memory for every core.
 */
function commandFor({ programs, args }: Launch, { memoryMb, fileMb }: SnippetLimits): string {
  return `
    for program in ${programs.map(shellWord).join(' ')}; do
      "$program" --version >/dev/null 2>&1 && break
    done
    { ulimit -c 0; ulimit -d ${memoryMb * 1024}; ulimit -f ${fileMb * 1024}; } 2>/dev/null
    exec env -i PATH="$PATH" HOME="$PWD" TMPDIR="$TMPDIR" LANG=C.UTF-8 OPENBLAS_NUM_THREADS=1 \\
      "$program" ${args.map(shellWord).join(' ')} <../stdin`;
}
