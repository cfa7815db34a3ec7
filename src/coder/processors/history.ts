import { TenonError } from '../../core/errors.js';
import type { Processor } from '../../core/processor.js';
import { isRequest, repeatPins } from '../../core/processors/history-cut.js';

/**
 * Limits how much of the thread the model sees: everything, or only the last `turns` before each
 * new message. The log keeps everything. Dropping a turn starts a new context, which misses the
 * prompt cache.
 */
export function history({ turns = Number.POSITIVE_INFINITY } = {}): Processor {
  if (!(turns >= 0)) throw new TenonError('usage', `turns must be 0 or more, not ${turns}.`);
  return {
    name: 'history',
    async message(_content, run) {
      const { context, pins, requests } = run.conversation;
      if (!context || requests.length <= turns) return;
      const messages = run.conversation.messages();
      const starts = messages.flatMap((message, index) => (isRequest(message) ? index : []));
      if (starts.length <= turns) return;
      const kept = messages
        .slice(starts[starts.length - turns] ?? messages.length)
        .filter((message) => message.role !== 'user' || message.notice?.key === undefined);
      const pinned = repeatPins(pins, Number.POSITIVE_INFINITY);
      await run.record({ type: 'context.started', ...context, messages: [...pinned, ...kept] });
    },
  };
}
