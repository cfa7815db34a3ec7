import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { Survey } from '../../workspace/commands/survey.js';
import { realPath } from '../../workspace/paths.js';
import type { Access } from '../project-tool.js';
import { findDenial } from './deny-rules.js';
import { textOf } from './options.js';
import { Reach } from './reach.js';
import { checkReadOnly } from './read-only.js';
import { allows, parseRules, suggestRule } from './rules.js';
import { type Part, readCommandLine, UnreadableError } from './shell-parts.js';
import {
  ALLOW,
  deny,
  denyChange,
  mayChangeNothing,
  type Situation,
  type Verdict,
} from './verdict.js';

type CommandAccess = Extract<Access, { kind: 'command' }>;

/** Why a command cannot simply run, and the allow rule that would change that, if there is one. */
interface Objection {
  reason: string;
  rule?: string;
}

/** Decides on a command line: deny rules first, then the mode, then each of its parts. */
export async function judgeCommand(access: CommandAccess, situation: Situation): Promise<Verdict> {
  const { policy } = situation;
  const isFull = policy.permissions === 'full' && !mayChangeNothing(situation);
  const unclear = (reason: string) =>
    isFull
      ? deny(`${reason} Deny rules are set, so write the command out more plainly.`)
      : askOrDeny(access, situation, [{ reason }]);
  try {
    const { parts, isIntricate } = readCommandLine(access.command);
    const denial = findDenial(parseRules(policy.deny), parts);
    if (denial?.isCertain) {
      return deny(`The user's rule "${denial.rule.text}" forbids it. Do not try it another way.`);
    }
    if (denial) return unclear(`What it expands to might break the rule "${denial.rule.text}".`);
    if (isFull) return ALLOW;
    if (isIntricate)
      return unclear('It has a loop, a function or an expansion that is hard to judge.');
    const objections = await objectionsTo(parts, access, situation);
    return objections.length === 0 ? ALLOW : askOrDeny(access, situation, objections);
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    return unclear(`It cannot be read as bash: ${error.message}.`);
  }
}

async function objectionsTo(
  written: Part[],
  access: CommandAccess,
  situation: Situation,
): Promise<Objection[]> {
  const rules = mayChangeNothing(situation) ? [] : parseRules(situation.policy.allow);
  const isAllowed = (part: Part) =>
    rules.some((rule) => allows(rule, part) || allows(rule, withoutTimeout(part)));
  const start = realPath(situation.place.cwd, access.cwd);
  const survey = new Survey();
  const objections: Objection[] = [];

  for (const each of written) {
    const part = withoutTimeout(each);
    let rule: string | undefined;
    try {
      // No rule covers where a command runs, or what its redirections touch.
      const reaches = part.routes.map((route) => Reach.after(route, start, situation, survey));
      for (const reach of reaches) checkRedirections(part, reach);
      if (isAllowed(each)) continue;
      rule = suggestRule(part);
      for (const reach of reaches) await checkReadOnly(part, reach);
    } catch (error) {
      objections.push({
        reason: `${name(part)}: ${messageOf(error)}.`,
        rule,
      });
    }
  }

  if (access.unsandboxed && objections.length === 0 && !written.some(isAllowed)) {
    const rule = written[0] && suggestRule(written[0]);
    return [{ reason: 'It asks to run outside the sandbox.', rule }];
  }
  return objections;
}

function checkRedirections({ files }: Part, reach: Reach): void {
  for (const { kind, path } of files) {
    const file = textOf(reach.expand(path));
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
    return denyChange(situation, `only plainly read-only commands run. ${reason}`);
  }
  const rules = [...new Set(objections.map(({ rule }) => rule))];
  const allow = rules.map((rule) => `--allow "${rule}"`).join(' ');
  const full = '`--permissions full`';
  const where = access.cwd === '.' ? '' : ` in ${access.cwd}`;
  const action = `Run a command${where}${access.unsandboxed ? ' outside the sandbox' : ''}`;
  return {
    decision: 'ask',
    request: { action, subject: access.command, reason },
    flags: rules.includes(undefined) ? full : `\`${allow}\` or ${full}`,
  };
}
