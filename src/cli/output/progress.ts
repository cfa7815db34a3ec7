import { callsOf, textOf } from '../../core/messages.js';
import { describeCheck, describeOutcome } from './checks.js';
import { describeCall, describeResult, describeTodos, describeUsage } from './describe.js';
import { answerReporter, type Reporter } from './reporters.js';
import { stderr, stdout } from './terminal.js';

const SILENCE_MS = 10_000;

/** The default: a line for each step on stderr. On a terminal, text appears as it is written. */
export function progressReporter(): Reporter {
  const isLive = stdout.isInteractive && stderr.isInteractive;
  const parts = [
    isLive ? liveText() : narration,
    waiting(),
    steps(),
    answerReporter('all', isLive),
  ];
  return (event) => {
    for (const report of parts) report(event);
    if (event.type !== 'run.finished') return;
    const spent = event.usage.inputTokens > 0 ? `${describeUsage(event.usage)} · ` : '';
    stderr.line(`${spent}thread ${event.threadId}`, 'dim');
  };
}

function liveText(): Reporter {
  let isLineOpen = false;
  return (event) => {
    if (event.type === 'text.delta') {
      const text = isLineOpen ? event.text : event.text.trimStart();
      stdout.write(text);
      isLineOpen ||= text !== '';
    } else if (isLineOpen) {
      stdout.line();
      isLineOpen = false;
    }
  };
}

/** What the model says beside its calls is progress, not the answer. */
const narration: Reporter = (event) => {
  if (event.type !== 'reply.finished' || callsOf(event.content).length === 0) return;
  const text = textOf(event.content).trim();
  if (text) stderr.line(text);
};

/** Says what a pause is for. A local model can take minutes over its first prompt. */
function waiting(): Reporter {
  let silence: NodeJS.Timeout | undefined;
  let previous = '';
  return ({ type, seq }) => {
    const isFromModel = seq === undefined || type === 'reply.finished';
    if (isFromModel || type === 'tool.started' || type === 'run.finished') clearTimeout(silence);
    if (type === 'run.started') {
      silence = setTimeout(() => stderr.line('Waiting for the model…', 'dim'), SILENCE_MS);
    }
    if (type === 'reasoning.delta' && previous !== type) stderr.line('Thinking…', 'dim');
    if (type === 'compaction.started') stderr.line('Compacting the conversation…', 'dim');
    previous = type;
  };
}

function steps(): Reporter {
  /** What is still to be said of each running call. */
  const unsaid = new Map<string, string>();
  return (event) => {
    if (event.type === 'todos.updated') stderr.line(describeTodos(event.todos));
    if (event.type === 'check.started') stderr.line(`· check: ${describeCheck(event)}`, 'dim');
    if (event.type === 'check.finished') {
      stderr.line(`  ${describeOutcome(event)}`, event.outcome === 'passed' ? 'dim' : 'red');
    }
    if (event.type === 'tool.started') {
      const call = `· ${describeCall(event.name, event.input)}`;
      // A command may take minutes, so it is announced. Other calls wait for their outcome.
      const isAnnounced = event.name === 'run_command';
      if (isAnnounced) stderr.line(call, 'dim');
      unsaid.set(event.callId, isAnnounced ? '' : call);
    }
    if (event.type !== 'tool.finished') return;
    const { callId, name, result } = event;
    const line = `${unsaid.get(callId) ?? `· ${name}`}  ${describeResult(result)}`.trimEnd();
    unsaid.delete(callId);
    if (result.isError) stderr.line(line, 'red');
    else if (name !== 'update_todos') stderr.line(line, 'dim');
  };
}
