// The output of /context.
import type { Conversation } from '../../../core/folds/conversation.js';
import type { Message } from '../../../core/messages.js';
import { ROOT_PATH } from '../../../core/paths.js';
import { estimateMessages, estimatePreamble, estimateText } from '../../../core/tokens.js';
import { describeCount, describeUsage } from '../../output/describe.js';
import type { ChatController } from '../chat-controller.js';
import { paint } from '../draw/style.js';
import { progressBar, table, wrapText } from '../draw/text.js';
import { todoRows } from '../thread/activity-rows.js';

const BAR_WIDTH = 20;

export async function contextRows(chat: ChatController): Promise<string[]> {
  const { screen, threads, session, contextWindow } = chat;
  const { width } = screen;
  const { goal, instructions } = await threads.controls.briefing();
  const conversation = session.state.conversation(ROOT_PATH);
  const section = (title: string, rows: string[]): string[] => [
    paint.bold(title),
    ...(rows.length > 0 ? rows : [paint.dim('  none')]),
  ];
  const files = new Map(instructions.map(({ path, tokens }) => [path, tokens]));
  // Add the instruction files of subfolders, which are pinned only when the agent works there.
  for (const [key, { text }] of conversation.pins) {
    const path = key.replace(/^instructions:/, '');
    if (path !== key && !files.has(path)) files.set(path, estimateText(text));
  }
  const used = `about ${describeCount(conversation.tokens)}${contextWindow ? ` of ${describeCount(contextWindow)}` : ''} tokens`;
  return [
    '',
    ...section('Goal', goal ? wrapText(goal, width, paint.plain, '  ') : []),
    ...section('Todos', todoRows(session.threadScreen.todos, width)),
    ...section(
      'Instruction files',
      table(
        [...files].map(([path, n]) => [path, `${describeCount(n)} tokens`]),
        width,
      ),
    ),
    ...section(
      conversation.context ? `In the window: ${used}` : 'In the window',
      table(shares(conversation), width),
    ),
    ...section(
      'Spent',
      session.usage.inputTokens > 0
        ? wrapText(describeUsage(session.usage), width, paint.dim, '  ')
        : [],
    ),
  ];
}

function shares(conversation: Conversation): [string, string][] {
  if (!conversation.context) return [];
  const sizes = new Map([['System prompt and tools', estimatePreamble(conversation.context)]]);
  for (const message of conversation.messages()) {
    const kind = kindOf(message);
    sizes.set(kind, (sizes.get(kind) ?? 0) + estimateMessages([message]));
  }
  // Split the provider's total token count among the kinds, in proportion to their estimated sizes.
  const total = [...sizes.values()].reduce((sum, size) => sum + size);
  return [...sizes].map(([kind, size]) => {
    const bar = progressBar(size / total, BAR_WIDTH);
    return [kind, `${bar} ${describeCount(Math.round((conversation.tokens * size) / total))}`];
  });
}

function kindOf(message: Message): string {
  if (message.role === 'tool') return 'Tool results';
  if (message.role === 'assistant') return 'Replies';
  return message.notice ? 'Instructions and notices' : 'Your messages';
}
