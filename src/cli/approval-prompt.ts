import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { ReadStream } from 'node:tty';
import type { ApprovalAnswer, ApprovalRequest, Grant } from '../core/approval.js';
import { stderr } from './output/terminal.js';

/** Keys that were pressed before the question, or in one breath with those, are not an answer. */
const PAUSE_MS = 300;

const YES = /^y(es)?$/i;
/** Neither a plain yes nor a no. Taking it for either could be wrong. */
const NEARLY_YES = /^(y(es)?\W|(yeah|yep|ok(ay)?|sure)\b)/i;

/** Rejects on Ctrl-C and on abort. */
export async function askOnTerminal(
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<ApprovalAnswer> {
  if (request.question) return askQuestion(request, request.question.choices ?? [], signal);
  const rules = describeGrant(request.always);
  const scope = request.always?.allow ? '\nSuch commands may then leave the sandbox, too.' : '';
  const reason =
    request.reason + (rules && `\n"Always" saves this for the project: ${rules}${scope}`);
  const question = `Allow it? Type y, ${rules && 'a for always, '}n, or what to do instead: `;
  const isAlways = (text: string) => /^a(lways)?$/i.test(text);
  const isClear = (text: string) => (isAlways(text) ? rules !== '' : !NEARLY_YES.test(text));
  const text = await ask({ ...request, reason }, question, signal, (typed) =>
    isClear(typed) ? undefined : 'That is not one of the answers. For a yes, type y alone.',
  );
  if (YES.test(text)) return { decision: 'allow' };
  if (isAlways(text)) return { decision: 'always' };
  return /^(no?)?$/i.test(text) ? { decision: 'deny' } : { decision: 'deny', reason: text };
}

/** With choices, the answer is one of them, by its text or its number. An empty one is none. */
async function askQuestion(
  request: ApprovalRequest,
  choices: readonly string[],
  signal: AbortSignal,
): Promise<ApprovalAnswer> {
  const chosen = (text: string) =>
    choices.find((it) => it.toLowerCase() === text.toLowerCase()) ?? choices[Number(text) - 1];
  const reason = choices.map((choice, n) => `${n + 1}. ${choice}`).join('\n');
  const problemWith = (text: string) =>
    text && choices.length > 0 && !chosen(text) ? 'Type the number of a choice.' : undefined;
  const text = await ask({ ...request, reason }, 'Your answer: ', signal, problemWith);
  return text ? { decision: 'answer', text: chosen(text) ?? text } : { decision: 'deny' };
}

export async function confirmOnTerminal(
  request: ApprovalRequest,
  question: string,
): Promise<boolean> {
  return YES.test(await ask(request, question));
}

/** Asks on the terminal itself, since stdin may be a pipe. */
async function ask(
  request: ApprovalRequest,
  question: string,
  signal?: AbortSignal,
  problemWith?: (text: string) => string | undefined,
): Promise<string> {
  signal?.throwIfAborted();
  const input = new ReadStream(openSync('/dev/tty', 'r'));
  try {
    stderr.line(`\n${request.action}:`, 'yellow');
    stderr.line(request.subject.replace(/^/gm, '  │ '), 'bold');
    if (request.detail) stderr.line(request.detail.replace(/^/gm, '  │ '));
    if (request.reason) stderr.line(request.reason, 'dim');
    for (;;) {
      await discardTyping(input.setRawMode(true));
      const text = (await readLine(input, question, signal)).trim();
      const problem = problemWith?.(text);
      if (!problem) return text;
      stderr.line(problem, 'dim');
    }
  } finally {
    input.setRawMode(false).destroy();
  }
}

function describeGrant({ allow = [], hosts = [] }: Grant = {}): string {
  const list = (key: string, values: string[]): string[] =>
    values.length > 0 ? [`${key}: ${values.map((value) => JSON.stringify(value)).join(', ')}`] : [];
  return [...list('allow', allow), ...list('hosts', hosts)].join('; ');
}

function discardTyping(input: ReadStream): Promise<void> {
  return new Promise((resolve, reject) => {
    const onKeys = (keys: Buffer): void => {
      if (keys.includes('\x03')) reject(new Error('Interrupted.'));
      timer.refresh();
    };
    const timer = setTimeout(() => {
      input.off('data', onKeys);
      resolve();
    }, PAUSE_MS);
    input.on('data', onKeys).resume();
  });
}

async function readLine(
  input: ReadStream,
  question: string,
  signal?: AbortSignal,
): Promise<string> {
  const lines = createInterface({ input, output: process.stderr, historySize: 0 });
  const closed = new Promise<never>((_resolve, reject) => {
    lines.once('close', () => reject(new Error('Interrupted.')));
  });
  try {
    return await Promise.race([lines.question(question, { signal }), closed]);
  } finally {
    lines.close();
  }
}
