import type { ApprovalAnswer, ApprovalRequest, Grant } from '../../../core/approval.js';

/** What a request asks to be typed, and what typed text means. A string says why it is no answer. */
export interface Asking<T> {
  prompt: string;
  /** Printed below the request. */
  note: string;
  read(text: string): T | string;
}

const YES = /^y(es)?$/i;
const NO = /^no?$/i;
/** Neither a plain yes nor a no. Taking it for either could be wrong. */
const NEARLY_YES = /^(y(es)?\W|(yeah|yep|ok(ay)?|sure)\b)/i;

export function askingFor(request: ApprovalRequest): Asking<ApprovalAnswer> {
  return request.question ? forWords(request.question.choices ?? []) : forLeave(request);
}

export function askingYesOrNo(prompt: string, note: string): Asking<{ isYes: boolean }> {
  const read = (text: string) =>
    YES.test(text) || NO.test(text) ? { isYes: YES.test(text) } : 'Type y or n.';
  return { prompt, note, read };
}

function forLeave({ reason, always }: ApprovalRequest): Asking<ApprovalAnswer> {
  const rules = describeGrant(always);
  const scope = always?.allow ? '\nSuch commands may then leave the sandbox, too.' : '';
  const where = always?.isForAllProjects ? 'all your projects' : 'the project';
  return {
    prompt: `Allow it? Type y, ${rules && 'a for always, '}n, or what to do instead`,
    note: reason + (rules && `\n"Always" saves this for ${where}: ${rules}${scope}`),
    read(text) {
      if (/^\/[a-z]+( \S+)?$/.test(text))
        return 'A command is no answer. In a conversation, Ctrl-G sets the question aside.';
      const isAlways = /^a(lways)?$/i.test(text);
      if (YES.test(text)) return { decision: 'allow' };
      if (NO.test(text)) return { decision: 'deny' };
      if (isAlways && rules) return { decision: 'always' };
      if (text && !isAlways && !NEARLY_YES.test(text)) return { decision: 'deny', reason: text };
      return 'That is not one of the answers. For a yes, type y alone.';
    },
  };
}

/** With choices, the answer is one of them, by its text or its number. An empty one is none. */
function forWords(choices: readonly string[]): Asking<ApprovalAnswer> {
  return {
    prompt: 'Your answer',
    note: choices.map((choice, n) => `${n + 1}. ${choice}`).join('\n'),
    read(text) {
      if (!text) return { decision: 'deny' };
      if (choices.length === 0) return { decision: 'answer', text };
      const chosen =
        choices.find((it) => it.toLowerCase() === text.toLowerCase()) ?? choices[Number(text) - 1];
      return chosen ? { decision: 'answer', text: chosen } : 'Type the number of a choice.';
    },
  };
}

function describeGrant({ allow = [], hosts = [], dirs = [] }: Grant = {}): string {
  const list = (key: string, values: string[]): string[] =>
    values.length > 0 ? [`${key}: ${values.map((value) => JSON.stringify(value)).join(', ')}`] : [];
  return [...list('allow', allow), ...list('hosts', hosts), ...list('dirs', dirs)].join('; ');
}
