import type { ApprovalRequest } from '../../core/approval.js';
import type { TenonEvent } from '../../core/events.js';
import { callsOf, textOf } from '../../core/messages.js';
import {
  describeCall,
  describeDenial,
  describeResult,
  describeTodos,
  describeUsage,
} from './describe.js';
import { stderr, stdout } from './terminal.js';

const SILENCE_MS = 10_000;

export type Reporter = (event: TenonEvent) => void;

/** `--json`: every event on a line of its own. */
export function jsonReporter(): Reporter {
  return (event) => {
    stdout.line(JSON.stringify(event));
    if (event.type === 'run.finished' && event.error) stderr.line(event.error.message, 'red');
  };
}

/** `-p`: the answer on stdout, and on stderr only what the user must know. */
export function answerReporter(): Reporter {
  const asked = new Map<string, ApprovalRequest>();
  return (event) => {
    if (event.type === 'warning.raised') stderr.line(event.text, 'yellow');
    if (event.type === 'model.retrying') {
      const wait = event.delayMs > 0 ? ` Retrying in ${(event.delayMs / 1000).toFixed(1)} s.` : '';
      stderr.line(event.reason + wait, 'yellow');
    }
    if (event.type === 'approval.requested') asked.set(event.callId, event.request);
    if (event.type === 'approval.answered' && event.answer.decision === 'unattended') {
      const request = asked.get(event.callId);
      if (request) stderr.line(describeDenial(request), 'yellow');
    }
    if (event.type !== 'run.finished') return;
    if (event.error) stderr.line(event.error.message, 'red');
    else stdout.line(event.text);
    if (event.status === 'limit' || event.status === 'stopped') {
      stderr.line(`To go on: tenon --session ${event.threadId}`, 'dim');
    }
  };
}

/** The default: a line for each step on stderr. On a terminal, text appears as it is written. */
export function progressReporter(): Reporter {
  const isLive = stdout.isInteractive && stderr.isInteractive;
  const reportEssentials = answerReporter();
  const calls = new Map<string, string>();
  let openLine = false;
  let isThinking = false;

  const reportDelta = (text: string): void => {
    const shown = openLine ? text : text.trimStart();
    if (shown) stdout.write(shown);
    openLine ||= shown !== '';
  };

  const noteSilence = silenceWatcher();

  return (event) => {
    noteSilence(event);
    if (event.type === 'text.delta') return isLive ? reportDelta(event.text) : undefined;
    if (openLine) stdout.line();
    openLine = false;
    if (event.type === 'reasoning.delta' && !isThinking) stderr.line('Thinking…', 'dim');
    isThinking = event.type === 'reasoning.delta';

    if (event.type === 'tool.started')
      calls.set(event.callId, describeCall(event.name, event.input));
    reportStep(event, calls);
    if (event.type === 'reply.finished' && !isLive && callsOf(event.content).length > 0) {
      const narration = textOf(event.content).trim();
      if (narration) stderr.line(narration);
    }
    const isAlreadyShown = isLive && event.type === 'run.finished' && !event.error;
    if (!isAlreadyShown) reportEssentials(event);
    if (event.type === 'run.finished') {
      const spent = event.usage.inputTokens > 0 ? `${describeUsage(event.usage)} · ` : '';
      stderr.line(`${spent}thread ${event.threadId}`, 'dim');
    }
  };
}

/** A local model can take minutes over its first prompt, which would look like a hang. */
function silenceWatcher(): Reporter {
  let timer: NodeJS.Timeout | undefined;
  return (event) => {
    if (event.type === 'message.received') {
      clearTimeout(timer);
      timer = setTimeout(() => stderr.line('Waiting for the model…', 'dim'), SILENCE_MS);
    } else if (!event.seq || event.type.endsWith('.finished')) clearTimeout(timer);
  };
}

function reportStep(event: TenonEvent, calls: Map<string, string>): void {
  if (event.type === 'compaction.started') stderr.line('Compacting the conversation…', 'dim');
  if (event.type === 'todos.updated') stderr.line(describeTodos(event.todos));
  // A command may take minutes, so it is announced. Other calls wait for their outcome.
  if (event.type === 'tool.started' && event.name === 'run_command') {
    stderr.line(`· ${calls.get(event.callId)}`, 'dim');
    calls.set(event.callId, '');
  }
  if (event.type !== 'tool.finished') return;
  const call = calls.get(event.callId) ?? event.name;
  calls.delete(event.callId);
  if (event.name === 'update_todos' && !event.result.isError) return;
  const line = `${call && `· ${call}`}  ${describeResult(event.result)}`.trimEnd();
  stderr.line(line, event.result.isError ? 'red' : 'dim');
}
