import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { FileFinder } from '../../workspace/commands/file-finder.js';
import { realPath } from '../../workspace/paths.js';
import type { CommandAccess } from '../project-tool.js';
import { findDenial } from './deny-rules.js';
import { checkOperands } from './operands.js';
import { oneWord } from './options.js';
import { Reach } from './reach.js';
import { checkReadOnly } from './read-only.js';
import { allows, parseRules, type Rule } from './rules.js';
import { type Part, readCommandLine, UnreadableError } from './shell-parts.js';
import { suggestRule } from './suggest-rule.js';
import {
  ALLOW,
  deny,
  denyByRule,
  denyChange,
  mayChangeNothing,
  type Situation,
  type Verdict,
} from './verdict.js';

const UNCONFINED = 'It would have your rights, your network and your credentials.';

/** Why a command cannot simply run, and the allow rule that would change that, if there is one. */
interface Objection {
  reason: string;
  rule?: string;
}

/** Decides on a command line: deny rules first, then the mode, then each of its parts. */
export async function judgeCommand(access: CommandAccess, situation: Situation): Promise<Verdict> {
  const { policy } = situation;
  const isFull = policy.permissions === 'full' && !mayChangeNothing(situation);
  const isConfined =
    situation.hasSandbox &&
    !access.unsandboxed &&
    (policy.permissions === 'workspace' || mayChangeNothing(situation));
  const unclear = (reason: string) =>
    isFull
      ? deny(
          'may break a deny rule',
          `${reason} Deny rules are set, so write the command out more plainly.`,
        )
      : askOrDeny(access, situation, [{ reason }]);
  try {
    const { parts, isIntricate } = readCommandLine(access.command);
    const denial = findDenial(parseRules(policy.deny), parts);
    if (denial?.isCertain) return denyByRule(denial.rule.text);
    if (denial) return unclear(`What it expands to might break the rule "${denial.rule.text}".`);
    if (isFull || isConfined) return ALLOW;
    if (isIntricate)
      return unclear('It has a loop, a function or an expansion that is hard to judge.');
    const objections = await objectionsTo(parts, access, situation);
    return objections.length === 0 ? ALLOW : askOrDeny(access, situation, objections);
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    if (isConfined && policy.deny.length === 0) return ALLOW;
    return unclear(`It cannot be read as bash: ${error.message}.`);
  }
}

async function objectionsTo(
  written: Part[],
  access: CommandAccess,
  situation: Situation,
): Promise<Objection[]> {
  const rules = mayChangeNothing(situation) ? [] : parseRules(situation.policy.allow);
  const start = realPath(situation.place.cwd, access.cwd);
  const finder = new FileFinder();
  const objections: Objection[] = [];

  for (const each of written) {
    const part = withoutTimeout(each);
    try {
      // No rule covers where a command runs, or what its redirections touch.
      const reaches = part.routes.map((route) => Reach.after(route, start, situation, finder));
      for (const reach of reaches) checkRedirections(part, reach);
      objections.push(...(await objectionsToProgram(part, wordsNamed(rules, each), reaches)));
    } catch (error) {
      objections.push(objection(part, error));
    }
  }

  const hasRule = written.some((part) => wordsNamed(rules, part) !== undefined);
  if (leavesSandbox(access, situation) && objections.length === 0 && !hasRule) {
    const rule = written[0] && suggestRule(written[0])?.join(' ');
    return [{ reason: 'It asks to run outside the sandbox.', rule }];
  }
  return objections;
}

async function objectionsToProgram(
  part: Part,
  named: number | undefined,
  reaches: Reach[],
): Promise<Objection[]> {
  const overreach = (count: number): unknown => {
    try {
      for (const reach of reaches) checkOperands(part, count, reach);
      return undefined;
    } catch (error) {
      return error;
    }
  };
  const excess = named === undefined ? undefined : overreach(named);
  if (named !== undefined && !excess) return [];
  try {
    for (const reach of reaches) await checkReadOnly(part, reach);
    return [];
  } catch (error) {
    const rule = suggestRule(part);
    const wouldWork = rule && !overreach(rule.length - part.assignments.length);
    return [objection(part, excess ?? error, wouldWork ? rule.join(' ') : undefined)];
  }
}

/** How many of the program's words the longest fitting rule spells out. Undefined if none fits. */
function wordsNamed(rules: Rule[], written: Part): number | undefined {
  const part = withoutTimeout(written);
  const counts = [written, part].flatMap((form) => {
    const before = form.assignments.length + form.words.length - part.words.length;
    return rules.filter((rule) => allows(rule, form)).map(({ words }) => words.length - before);
  });
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

function objection(part: Part, error: unknown, rule?: string): Objection {
  return { reason: `${name(part)}: ${messageOf(error)}.`, rule };
}

function checkRedirections({ files }: Part, reach: Reach): void {
  for (const { kind, path } of files) {
    const file = oneWord(reach.expand(path));
    if (kind === 'read') reach.checkContents(file);
    else reach.checkWrite(file);
  }
}

/** `timeout 60 npm test` can do nothing that `npm test` cannot. */
function withoutTimeout(part: Part): Part {
  const [program, limit, ...words] = part.words;
  const isTimeout = program?.value === 'timeout' && /^\d+[smh]?$/.test(limit?.value ?? '');
  return isTimeout && words.length > 0 ? { ...part, words } : part;
}

function name({ assignments, words }: Part): string {
  const text = [...assignments, ...words].map((word) => word.value).join(' ');
  return text ? `\`${preview(text, 60)}\`` : 'A redirection';
}

/** Asks about a command, or denies it when nothing may change. */
function askOrDeny(access: CommandAccess, situation: Situation, objections: Objection[]): Verdict {
  const reasons = [...new Set(objections.map(({ reason }) => preview(reason, 300)))];
  const reason = reasons.slice(0, 3).join(' ');
  if (mayChangeNothing(situation)) {
    const limit = leavesSandbox(access, situation)
      ? 'no command leaves the sandbox.'
      : `only plainly read-only commands run. ${reason}`;
    return denyChange(situation, limit);
  }
  const rules = [...new Set(objections.map(({ rule }) => rule))];
  const allow = rules.every((rule) => rule !== undefined) ? rules : undefined;
  const where = access.cwd === '.' ? '' : ` in ${access.cwd}`;
  const isLeaving = leavesSandbox(access, situation);
  const explained = situation.hasSandbox ? reason : `${reason} ${UNCONFINED}`;
  const request = {
    action: `Run a command${where}${isLeaving ? ' outside the sandbox' : ''}`,
    subject: access.command,
    reason: isLeaving ? UNCONFINED : explained,
    ...(allow && {
      allowedBy: allow.map((rule) => `--allow "${rule}"`).join(' '),
      always: { allow },
    }),
  };
  return { decision: 'ask', request };
}

function leavesSandbox({ unsandboxed }: CommandAccess, { hasSandbox }: Situation): boolean {
  return unsandboxed && hasSandbox === true;
}
