// Explains what the sandbox had to do with the outcome of a command, and what the model can ask for.
import { someOf } from '../../core/wording.js';
import type { CommandOutcome } from '../../workspace/commands/commands.js';
import { isPresent, statIfPresent } from '../../workspace/files/folders.js';
import { isInside } from '../../workspace/paths.js';
import type { Located } from './locate.js';

const WAY_OUT = 'If it has to, run it again with unsandboxed: true, which asks the user.';
const MAX_PATHS = 20;

const IS_LINUX = process.platform === 'linux';
const WRITES = IS_LINUX
  ? 'can write only to the project, /tmp and its own copy of the home'
  : "can write only to the project, $TMPDIR and $HOME, and not to /tmp or git's hooks and config";
const NO_SERVICES =
  "cannot reach the user's services (Docker, databases, ssh-agent, gpg, the display), and has no sudo";

/** What a failure looks like when the sandbox caused it, and the limit behind it. */
const SIGNS: [sign: RegExp, limit: string][] = [
  [
    /(: |\] )(read-only file system|(device or )?resource busy)|\bEROFS\b|could not (lock|write) config file/i,
    `${WRITES}, and not to .tenon or .mcp.json`,
  ],
  [
    /docker (daemon|api)|(docker|podman)\.sock|\bd-?bus\b|gpg failed|no new privileges|^sudo: |authentication agent|\.s\.PGSQL|mysqld?\.sock|cannot open display/im,
    NO_SERVICES,
  ],
  [
    /permission denied \(publickey|host key verification|could not read (username|password)|ENEEDAUTH|\bE?401\b.{0,40}(auth|registry)|unauthori[sz]ed|authentication (failed|required)|not (logged|signed) in|auth login|(no|locate|find|load|missing)\b.{0,30}credentials/i,
    "sees none of the user's credentials",
  ],
  [
    /ENOTFOUND|EAI_AGAIN|(not|n't) resolve host|name resolution|UnknownHost|no such host|network is unreachable|ENETUNREACH|ECONNREFUSED|connection (to .{1,60} )?(was )?refused|(not|n't|failed to) connect/i,
    `reaches hosts only through $HTTPS_PROXY${IS_LINUX ? ", and its localhost has only the servers that you started, not the user's" : ''}`,
  ],
  [/operation not permitted|\bEPERM\b/i, `has no special rights, and ${WRITES}`],
];

/** Programs that do little without the user's credentials or services, whatever they print. */
const NEEDS_USER =
  /(?:^|[;&|(]\s*)(docker(?:-compose)?|podman|sudo|ssh|scp|gh|glab|aws|az|gcloud|kubectl|helm|systemctl|git push)\s/m;

const STUCK_FILE =
  /unable to unlink (?:old )?'([^'\n]{1,200})': (Device or resource busy|Read-only)/;
const PATH_IN_TEXT = /(?<![\w./:~$}-])(?:~|\$HOME|\$\{HOME\}|\.\.)?\/[\w.@+-][\w.@+/-]*/g;
const MISSING =
  /^.*(no such file|ENOENT|not found|not exist|cannot find|can't open|not permitted).*$/gim;

interface Context {
  home: string;
  locate(path: string): Promise<Located>;
  /** The variables that commands do not get. */
  withheld(): readonly string[];
  unconfinedJobs: readonly number[];
}

/** `forUser` is what only the user can mend. The model is told that too. */
export async function explainOutcome(
  command: string,
  outcome: CommandOutcome,
  context: Context,
): Promise<{ forUser: string[]; forModel: string[] }> {
  const { output } = outcome;
  const hasPassed = outcome.status === 'exited' && outcome.exitCode === 0;
  const stuck = STUCK_FILE.exec(output)?.[1];
  const words = new Set(hasPassed ? [] : output.split(/\W+/));
  const missed = hasPassed ? [] : context.withheld().filter((name) => words.has(name));
  const killed = context.unconfinedJobs.find((id) =>
    new RegExp(`\\bkill\\b[^;&|\\n]*\\b${id}\\b`).test(command),
  );
  const limit = hasPassed || !namesSocket(output) ? limitMet(command, outcome) : NO_SERVICES;
  const forUser = [
    stuck &&
      `Git could not update ${stuck}, which the sandbox protects, and may have done only part of its work. Look at \`git status\`.`,
    missed.length > 0 &&
      `The sandbox keeps ${missed.join(', ')} from commands, as it may be a secret. To pass it on, list it under \`passEnv\` in Tenon's settings.`,
  ];
  const forModel = [
    killed &&
      `Job ${killed} runs outside the sandbox, so this command could not see it. To stop it, run \`kill ${killed}\` with nothing else.`,
    ...(await aboutPaths(command, output, context)),
    limit && `This may be the sandbox: a command ${limit}. ${WAY_OUT}`,
  ];
  const isText = (it: unknown): it is string => typeof it === 'string' && it !== '';
  return { forUser: forUser.filter(isText), forModel: forModel.filter(isText) };
}

/** In a hosted thread no command can leave the sandbox. */
export function explainHostedOutcome(command: string, outcome: CommandOutcome): string {
  const limit = limitMet(command, outcome);
  const remedy = "Tell the user what the thread's environment would need.";
  return limit ? `This may be the sandbox: a command ${limit}. ${remedy}` : '';
}

/** Whether the text names a Unix socket of this machine. */
function namesSocket(text: string): boolean {
  const paths = text.match(PATH_IN_TEXT)?.slice(-MAX_PATHS) ?? [];
  return paths.some((path) => statIfPresent(path)?.isSocket());
}

function limitMet(command: string, outcome: CommandOutcome): string | undefined {
  const { output } = outcome;
  const hasPassed = outcome.status === 'exited' && outcome.exitCode === 0;
  const program = NEEDS_USER.exec(command)?.[1];
  // A pipe or a later part can hide the exit code. A search, though, may just print such words.
  const mayHaveFailed = !hasPassed || (program !== undefined && /[|;]/.test(command));
  const signs = mayHaveFailed ? SIGNS : SIGNS.slice(0, 1);
  const limit =
    signs.find(([sign]) => sign.test(output))?.[1] ??
    (program &&
      !hasPassed &&
      `has none of the user's credentials or services, which ${program} may need`);
  return limit || undefined;
}

/** Of the paths that the command names, or did not find, those that differ outside the sandbox. */
async function aboutPaths(command: string, output: string, context: Context): Promise<string[]> {
  const pathsIn = (text: string) =>
    (text.match(PATH_IN_TEXT) ?? []).map((it) => it.replace(/^\$\{?HOME\}?/, '~'));
  const redirected = [...command.matchAll(/(?:>|\btee (?:-a )?)\s*"?([^\s"]+)/g)];
  const written = redirected.flatMap(([, target = '']) => pathsIn(target));
  const named = new Set([...pathsIn(command), ...pathsIn(output.match(MISSING)?.join('\n') ?? '')]);
  const [outside, offLimits, layered] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const given of [...named].slice(0, MAX_PATHS)) {
    const located = await context.locate(given).catch(() => undefined);
    if (!located || /^\/(dev|proc|run|var\/run)\//.test(located.path)) continue;
    const { zone, path } = located;
    if (zone === 'outside' && isPresent(path) && !statIfPresent(path)?.isSocket())
      outside.add(path);
    if (zone === 'off-limits' && isPresent(path)) offLimits.add(path);
    if (zone !== 'private' || !isInside(context.home, path)) continue;
    // Tools keep their own files in dot folders, and nobody needs to hear of those.
    const isNew = !path.slice(context.home.length).includes('/.') && !isPresent(path);
    if (written.includes(given) || (isNew && isPresent(located.onDisk))) layered.add(path);
  }
  const about = (paths: Set<string>, text: string) =>
    paths.size > 0 ? [`${someOf([...paths], 3)}: ${text}`] : [];
  return [
    ...about(
      outside,
      'not in the sandbox. If you need it, call list_directory or read_file on it, which asks the user to add its folder.',
    ),
    ...about(offLimits, `the sandbox hides credentials from a command. ${WAY_OUT}`),
    ...about(layered, "only in the sandbox's own copy of the home, which the user does not see."),
  ];
}
