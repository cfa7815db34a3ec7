import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { ReadStream } from 'node:tty';
import type { ApprovalAnswer, ApprovalRequest } from '../core/approval.js';
import { stderr } from './output/terminal.js';

/** Keys that were pressed before the question, or in one breath with those, are not an answer. */
const PAUSE_MS = 300;

const QUESTION = 'Allow it? Type y, n, or what to do instead: ';

/** Asks on the terminal itself, since stdin may be a pipe. Rejects on Ctrl-C and on abort. */
export async function askOnTerminal(
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<ApprovalAnswer> {
  signal.throwIfAborted();
  const input = new ReadStream(openSync('/dev/tty', 'r'));
  try {
    stderr.line(`\n${request.action}:`, 'yellow');
    stderr.line(request.subject.replace(/^/gm, '  │ '), 'bold');
    if (request.detail) stderr.line(request.detail.replace(/^/gm, '  │ '));
    stderr.line(request.reason, 'dim');
    await discardTyping(input.setRawMode(true));
    const text = (await readLine(input, signal)).trim();
    if (/^y(es)?$/i.test(text)) return { decision: 'allow' };
    return /^(no?)?$/i.test(text) ? { decision: 'deny' } : { decision: 'deny', reason: text };
  } finally {
    input.setRawMode(false).destroy();
  }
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
    input.on('data', onKeys);
  });
}

async function readLine(input: ReadStream, signal: AbortSignal): Promise<string> {
  const lines = createInterface({ input, output: process.stderr, historySize: 0 });
  const closed = new Promise<never>((_resolve, reject) => {
    lines.once('close', () => reject(new Error('Interrupted.')));
  });
  try {
    return await Promise.race([lines.question(QUESTION, { signal }), closed]);
  } finally {
    lines.close();
  }
}
