import { clipMiddle } from '../../core/clip.js';
import { textOf } from '../../core/messages.js';
import { lastId } from '../../core/paths.js';
import { toText } from '../../core/to-text.js';
import type { HostContext } from './context.js';
import type { HostChat } from './host.js';

const MAX_CHARACTERS = 20_000;

export function hostChat(context: HostContext): HostChat {
  const shown = (text: unknown) => clipMiddle(toText(text) ?? '', MAX_CHARACTERS);
  return {
    send: (text) =>
      context.call('status', text, (run) =>
        run.record({ type: 'status.reported', text: shown(text) }),
      ),
    ask: (question, { choices } = {}) =>
      context.call('question', [question, choices], async (run) => {
        const request = { action: 'A question', subject: shown(question), reason: '' };
        const answer = await run.approve(lastId(run.path), { ...request, question: { choices } });
        return answer.decision === 'answer' ? answer.text : undefined;
      }),
    history: () =>
      context.own.rootConversation.messages().flatMap((message) => {
        const text = textOf(message.content).trim();
        const isSaid = message.role !== 'tool' && !('notice' in message) && text !== '';
        return isSaid ? { role: message.role, text } : [];
      }),
  };
}
