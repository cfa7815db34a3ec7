import { BUILT_IN_NAMES } from '../../core/definitions.js';
import { describeOutcome } from '../../core/describe-verdict.js';
import type { TenonEvent } from '../../core/events.js';
import { callsOf, textOf } from '../../core/messages.js';
import { isDelegated, lastId, ROOT_PATH } from '../../core/paths.js';
import { describeCheck } from './checks.js';
import { describeCall, describeResult, describeSpending, describeTodos } from './describe.js';
import { answerReporter, type Reporter } from './reporters.js';
import { speakers } from './speakers.js';
import { stderr, type Tone } from './terminal.js';

const SILENCE_MS = 10_000;

/** Off a terminal: a plain line for each step on stderr, and the answer on stdout. */
export function progressReporter(): Reporter {
  const parts = [narration, waiting(), steps(speakers()), answerReporter('all')];
  return (event) => {
    for (const report of parts) report(event);
    if (event.type === 'run.finished') {
      stderr.line(describeSpending(event.usage, event.threadId), 'dim');
    }
  };
}

/** What the model says beside its calls is progress, not the answer. */
const narration: Reporter = (event) => {
  if (event.type !== 'reply.finished' || callsOf(event.content).length === 0) return;
  const text = textOf(event.content).trim();
  if (text && event.path === ROOT_PATH) stderr.line(text);
};

/** Says what a pause is for. A local model can take minutes over its first prompt. */
function waiting(): Reporter {
  let silence: NodeJS.Timeout | undefined;
  let previous = '';
  return (event) => {
    const { type, seq, path } = event;
    const isFromModel = seq === undefined || type === 'reply.finished';
    const isBusy = ['tool.started', 'approval.requested', 'status.reported', 'run.finished'];
    if (isFromModel || isBusy.includes(type)) clearTimeout(silence);
    // An agent in code may never ask a model.
    const isBuiltIn = event.type === 'run.started' && BUILT_IN_NAMES.includes(event.agent);
    if (isBuiltIn || type === 'context.started') {
      clearTimeout(silence);
      silence = setTimeout(() => stderr.line('Waiting for the model…', 'dim'), SILENCE_MS);
    }
    if (path !== ROOT_PATH) return;
    if (type === 'reasoning.delta' && previous !== type) stderr.line('Thinking…', 'dim');
    if (type === 'compaction.started') stderr.line('Compacting the conversation…', 'dim');
    previous = type;
  };
}

function steps(labelOf: (event: TenonEvent) => string): Reporter {
  /** What is still to be said of each running call. */
  const unsaid = new Map<string, string>();
  return (event) => {
    const label = labelOf(event);
    const say = (text: string, tone?: Tone) =>
      stderr.line(
        text.replace(/^/gm, () => label),
        tone,
      );
    const key = (callId: string) => `${event.path} ${callId}`;
    if (event.type === 'status.reported') say(event.text);
    if (event.type === 'todos.updated') say(describeTodos(event.todos));
    if (event.type === 'check.started') say(`· check: ${describeCheck(event)}`, 'dim');
    if (event.type === 'check.finished') {
      say(`  ${describeOutcome(event)}`, event.outcome === 'passed' ? 'dim' : 'red');
    }
    if (event.type === 'tool.started') {
      const call = `· ${describeCall(event.name, event.input)}`;
      // A command may take minutes, so it is announced. Other calls wait for their outcome.
      const isAnnounced = event.name === 'run_command' || event.name === 'delegate';
      if (isAnnounced) say(call, 'dim');
      unsaid.set(key(event.callId), isAnnounced ? '' : call);
    }
    if (
      event.type === 'step.finished' &&
      event.error &&
      event.error.code !== 'stopped' &&
      isDelegated(lastId(event.path))
    ) {
      say(event.error.message, 'red');
    }
    if (event.type !== 'tool.finished') return;
    const { callId, name, result } = event;
    const line = `${unsaid.get(key(callId)) ?? `· ${name}`}  ${describeResult(result)}`.trimEnd();
    unsaid.delete(key(callId));
    if (result.isError) say(line, 'red');
    else if (line && name !== 'update_todos') say(line, 'dim');
  };
}
