import { AGENT_DEFAULTS } from '../core/agent-defaults.js';
import { TenonError } from '../core/errors.js';
import { receive, receivePending } from '../core/loop/receive.js';
import { type ContentPart, textOf } from '../core/messages.js';
import { Processable, type ProcessableOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';
import { toText } from '../core/to-text.js';
import { NO_USAGE } from '../core/usage.js';
import { type AgentInput, toContent } from '../core/user-input.js';
import { HOST_CONFIG } from './host/config.js';
import type { Host } from './host/host.js';
import { runWithHost } from './host/run-with-host.js';

export interface AgentMessage {
  text: string;
  /** The message's text and images. */
  content: ContentPart[];
  threadId: string;
  messageId: string;
  /** Instructions added by a remix. `host.llm` and each nested `Agent` already receive them. */
  instructions?: string;
}

export interface CodeAgentOptions<Out> extends ProcessableOptions {
  /** An agent in `.tenon/agents` gets its name from its manifest instead. */
  name?: string;
  /** Returns the answer. After a crash or a stop, the handler runs again from the start. */
  onMessage(message: AgentMessage, host: Host): Out | Promise<Out>;
}

/** Defines a code agent: an agent that runs your own handler instead of the model loop. */
export function defineAgent<Out>(
  options: CodeAgentOptions<Out>,
): Processable<AgentInput | undefined, Out> {
  if (typeof options?.onMessage !== 'function') {
    throw new TenonError('usage', 'defineAgent needs a function onMessage(message, host).');
  }
  return new CodeAgent(options);
}

class CodeAgent<Out> extends Processable<AgentInput | undefined, Out> {
  protected override readonly isConversation = true;

  constructor(private readonly options: CodeAgentOptions<Out>) {
    super(options.name ?? 'handler', options);
  }

  /**
   * The handler runs as a child step, so this path's transcript has only the message and the
   * answer.
   */
  async execute(input: AgentInput | undefined, run: Run): Promise<Out> {
    const id = this.options.name ?? HOST_CONFIG.get(run)?.agentName ?? this.name;
    if (!run.hasStep(id)) await takeMessage(input, run);
    const { requests, messageId } = run.conversation;
    const content = requests.at(-1) ?? [];
    const message = {
      text: textOf(content),
      content: structuredClone(content),
      threadId: run.threadId,
      messageId: messageId ?? `${run.threadId}${run.path}:${requests.length}`,
      instructions: AGENT_DEFAULTS.get(run)?.instructions || undefined,
    };
    const handle = (given: AgentMessage, stepRun: Run) =>
      runWithHost(stepRun, (host) => this.options.onMessage(given, host));
    const answer = await run.step(
      id,
      Object.defineProperty(handle, 'name', { value: id }),
      message,
    );

    const text = toText(answer)?.trim();
    if (text && !run.conversation.openReply) {
      const reply = { finish: 'stop', usage: NO_USAGE, model: id } as const;
      await run.record({ type: 'reply.finished', content: [{ type: 'text', text }], ...reply });
    }
    return answer;
  }
}

/**
 * Takes this run's message from the inbox. Later messages stay there, for `host.events` or for the
 * next run.
 */
async function takeMessage(input: AgentInput | undefined, run: Run): Promise<void> {
  if (input !== undefined) return run.hasInput ? undefined : receive(toContent(input), [], run);
  const pending = await run.events.pending();
  const ownMessageId = run.messageId ?? pending.find(({ kind }) => kind === 'message')?.id;
  await receivePending([], run, pending.findIndex(({ id }) => id === ownMessageId) + 1);
}
