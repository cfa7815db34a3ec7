// What Tenon's prompt costs, and whether a cache can keep it.
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { tenon } from './agents.mjs';
import { measureRun } from './measure-run.mjs';

/** One thread through a task, a follow-up in Ask, a plan that is killed, its resume, and Agent again. */
export async function measurePrompt(place, steps) {
  const bodies = [];
  const go = (flags, onRequest) =>
    measureRun(tenon('--session', 'prompt', ...flags), place, steps, (body, child) => {
      bodies.push(body);
      return onRequest?.(child);
    });
  await go(['Go']);
  await go(['--agent', 'ask', 'Why?']);
  const before = bodies.length;
  await go(
    ['--agent', 'plan', 'Plan'],
    (child) => bodies.length === before + 2 && child.kill('SIGKILL'),
  );
  await go([]);
  await go(['--agent', 'agent', 'Do it']);

  const texts = bodies.map(({ tools, messages }) =>
    JSON.stringify([tools, ...messages]).slice(0, -1),
  );
  const [{ tools, messages }] = bodies;
  return {
    tokens: countTokens(messages[0].content) + countTokens(JSON.stringify(tools)),
    extending:
      texts.slice(1).filter((it, n) => it.startsWith(texts[n])).length / (texts.length - 1),
  };
}
