import type { StoredEvent } from '../../core/events.js';
import { messageIn } from '../../core/events.js';
import { textOf } from '../../core/messages.js';
import { describeChecks } from './checks.js';
import {
  describeCall,
  describeResult,
  describeTime,
  describeTodos,
  describeUsage,
} from './describe.js';
import { speakers } from './speakers.js';
import { stdout, type Tone } from './terminal.js';

/** Prints a thread for reading: what was said, a line for each call, and how each run ended. */
export function printTranscript(events: readonly StoredEvent[]): void {
  const calls = new Map<string, string>();
  const labelOf = speakers();
  for (const event of events) {
    const label = labelOf(event);
    const say = (text: string, tone?: Tone) =>
      stdout.line(
        text.replace(/^/gm, () => label),
        tone,
      );
    if (event.type === 'run.started')
      stdout.line(`\n${event.agent}, ${describeTime(event.time)}`, 'dim');
    const message = label ? undefined : messageIn(event);
    if (message) stdout.line(textOf(message.content).trim().replace(/^/gm, '> '), 'bold');
    if (event.type === 'reply.finished' && textOf(event.content).trim()) {
      say(textOf(event.content).trim());
    }
    if (event.type === 'tool.started')
      calls.set(label + event.callId, describeCall(event.name, event.input));
    if (event.type === 'tool.finished') {
      const line = `· ${calls.get(label + event.callId) ?? event.name}  ${describeResult(event.result)}`;
      say(line.trimEnd(), event.result.isError ? 'red' : 'dim');
    }
    if (event.type === 'status.reported') say(event.text, 'dim');
    if (event.type === 'todos.updated') say(describeTodos(event.todos));
    if (event.type === 'context.started' && event.messages) say('(compacted)', 'dim');
    if (event.type === 'run.finished') {
      if (event.error) stdout.line(event.error.message, 'red');
      for (const [text, tone] of describeChecks(event.checks)) stdout.line(text, tone);
      stdout.line(`${event.status}: ${describeUsage(event.usage)}`, 'dim');
    }
  }
  if (events.length > 0 && events.at(-1)?.type !== 'run.finished') {
    stdout.line('This run has not finished: it is under way, or was interrupted.', 'yellow');
  }
}
