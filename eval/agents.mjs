// How each agent is given a task, and what its events say that it did.
import { isInstalled, isOffline, piOn } from '../bench/peers.mjs';
import { CLI } from '../bench/scratch.mjs';

const PROVIDERS = /^(ANTHROPIC|OPENAI|GEMINI|GOOGLE|OPENROUTER|OLLAMA)_|^(HTTPS?|ALL|NO)_PROXY$/i;

const sum = (values) => values.reduce((total, it) => total + (it ?? 0), 0);

const tenon = (...flags) => ({
  start: (prompt, { model, contextWindow }) => ({
    argv: [
      process.execPath,
      CLI,
      '--json',
      '--model',
      model,
      ...(contextWindow ? ['--context-window', contextWindow] : []),
      ...flags,
      prompt,
    ],
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => PROVIDERS.test(name))),
  }),
  read(events) {
    const replies = events.filter(({ type }) => type === 'reply.finished');
    const total = (key) =>
      sum(
        events
          .filter((it) => it.usage && it.type !== 'run.finished')
          .map(({ usage }) => usage[key]),
      );
    return {
      answer: events.at(-1)?.text ?? '',
      steps: replies.length,
      tokens: total('inputTokens') + total('outputTokens'),
      cost: total('cost'),
    };
  },
});

const pi = {
  start(prompt, { model, contextWindow }) {
    if (!model.startsWith('openai-compatible/') || !isOffline())
      throw new Error(
        'pi runs only on an openai-compatible model, where there is nothing but loopback.',
      );
    if (!isInstalled('pi'))
      throw new Error('pi is not installed. `npm run bench -- --peers` installs it.');
    const server = {
      baseUrl: process.env.OPENAI_COMPATIBLE_BASE_URL,
      model: model.replace(/^[^/]*./, ''),
      contextWindow: Number(contextWindow ?? 32_000),
    };
    return piOn(server, '--mode', 'json', '-p', prompt);
  },
  read(events) {
    const replies = events
      .filter((it) => it.type === 'message_end' && it.message.role === 'assistant')
      .map(({ message }) => message);
    const answer =
      replies
        .at(-1)
        ?.content.map(({ text = '' }) => text)
        .join('') ?? '';
    return {
      answer,
      hasFailed: replies.at(-1)?.stopReason !== 'stop' || !answer.trim(),
      steps: replies.length,
      tokens: sum(replies.map(({ usage }) => usage.totalTokens)),
      cost: sum(replies.map(({ usage }) => usage.cost.total)),
    };
  },
};

export const AGENTS = { tenon: tenon(), 'tenon-unchecked': tenon('--no-checks'), pi };
