import type { CommandOutcome } from '../../workspace/commands/commands.js';

const WAY_OUT = 'If it has to, run it again with unsandboxed: true, which asks the user.';

/** What a failure looks like when the sandbox caused it, and the limit behind it. */
const SIGNS: [sign: RegExp, limit: string][] = [
  [
    /: (read-only file system|(device or )?resource busy)|\] Read-only file|could not (lock|write) config/i,
    "can write only to the project and $TMPDIR (not /tmp), and not to git's hooks and config, " +
      '.tenon or .mcp.json',
  ],
  [
    /operation not permitted|EPERM|docker daemon|docker\.sock|gpg failed|no new privileges/i,
    'has no Unix sockets (Docker, ssh-agent, gpg, multiprocessing managers) and no sudo, and ' +
      'writes only to the project and $TMPDIR',
  ],
  [
    /ENOTFOUND|EAI_AGAIN|(not|n't) resolve|name resolution|network is unreachable|ECONNREFUSED|connection refused|(not|n't|failed to) connect/i,
    "reaches hosts only through $HTTPS_PROXY, and its localhost has only the servers that you started there, not the user's",
  ],
  [
    /permission denied \(publickey|host key verification|could not read username|ENEEDAUTH|gh auth login|locate credentials/i,
    "sees none of the user's credentials",
  ],
];

export const ABOUT_SERVERS =
  "Your later commands can reach a server that it starts. The user's browser can only if you " +
  'start it with unsandboxed: true.';

/** Tells the model why a sandboxed command may have failed, when its output suggests the sandbox. */
export function sandboxAdvice(outcome: CommandOutcome): string {
  // A pipe or a later part can hide the exit code, so a refused write counts without one.
  const hasPassed = outcome.status === 'exited' && outcome.exitCode === 0;
  const signs = hasPassed ? SIGNS.slice(0, 1) : SIGNS;
  const limit = signs.find(([sign]) => sign.test(outcome.output))?.[1];
  return limit ? `This may be the sandbox: a command ${limit}. ${WAY_OUT}` : '';
}

const STUCK_FILE =
  /unable to unlink (?:old )?'([^'\n]{1,200})': (Device or resource busy|Read-only)/;

/** What the user must hear of too. `withheld` gives the variables that commands do not get. */
export function troubleForUser(
  outcome: CommandOutcome,
  withheld: () => readonly string[],
): string | undefined {
  const stuck = STUCK_FILE.exec(outcome.output)?.[1];
  if (stuck) {
    return `Git could not update ${stuck}, which the sandbox protects, and may have done only part of its work. Look at \`git status\`.`;
  }
  if (outcome.status === 'exited' && outcome.exitCode === 0) return undefined;
  const words = new Set(outcome.output.split(/\W+/));
  const missed = withheld()
    .filter((name) => words.has(name))
    .join(', ');
  if (!missed) return undefined;
  return `The sandbox keeps ${missed} from commands, as it may be a secret. To pass it on, list it under \`passEnv\` in Tenon's settings.`;
}
