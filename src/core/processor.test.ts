import { expect, test, vi } from 'vitest';
import {
  agentWith,
  anyTool,
  call,
  collect,
  extendsRequest,
  never,
  ofType,
  resultsIn,
  textIn,
} from '../../test/support/runs.js';
import { scriptedModel } from '../testing/scripted-model.js';
import { Agent } from './agent.js';
import { AgentStep } from './loop/agent-step.js';
import { InitialPromptGenerator } from './loop/initial-prompt-generator.js';
import { ResponseExecutor } from './loop/response-executor.js';
import { textContent, textOf } from './messages.js';
import { Processable } from './processable.js';

const echo = anyTool('echo', ({ text }) => text);

async function runWith(processor, script, tools = [echo]) {
  const model = scriptedModel(script);
  const processors = [{ name: 'mine', ...processor }];
  const answer = await Agent.create({ name: 'a', model, tools, processors }).process('Go');
  model.assertDone();
  return { answer, requests: model.requests };
}

test('the six hooks run in the order of the loop', async () => {
  const seen = [];
  const hooks = [
    ...['message', 'beforeInference', 'afterInference'],
    ...['beforeToolCall', 'afterToolCall', 'beforeFinish'],
  ];
  const processor = Object.fromEntries(hooks.map((hook) => [hook, () => void seen.push(hook)]));
  await runWith(processor, [call('echo'), 'Done']);
  expect(seen).toEqual([...hooks.slice(0, 5), 'beforeInference', 'afterInference', 'beforeFinish']);
});

test('hooks can replace the message, the arguments, the result and the reply', async () => {
  const processor = {
    message: (content) => textContent(`${textOf(content)}!`),
    beforeToolCall: () => ({ input: { text: 'secret' } }),
    afterToolCall: (_call, { content }) => ({ content: textContent(`<${textOf(content)}>`) }),
    afterInference: (reply) =>
      textOf(reply.content) ? { ...reply, content: textContent('Polite') } : undefined,
  };
  const { answer, requests } = await runWith(processor, [call('echo', { text: 'a' }), 'Rude']);
  expect(textIn(requests[1])).toBe('Go!\n\n<secret>');
  expect(answer).toBe('Polite');
});

test('what beforeInference adds is in that very request, and a pin is said once', async () => {
  const processor = { beforeInference: (_inference, run) => run.pin('weather', 'It rains.') };
  const { requests } = await runWith(processor, [call('echo', { text: 'a' }), 'Done']);
  expect(textIn(requests[0])).toBe('Go\n<notice>\nIt rains.\n</notice>');
  expect(extendsRequest(requests[1], requests[0])).toBe(true);
  expect(requests[1].messages).toHaveLength(4);
});

test.each([
  ['denies', () => ({ deny: 'Not today' })],
  ['throws', () => Promise.reject(new Error('Not today'))],
])('a guard that %s keeps the call from running', async (_name, beforeToolCall) => {
  const execute = vi.fn();
  const tools = [anyTool('risky', execute)];
  const { requests } = await runWith({ beforeToolCall }, [call('risky'), 'Done'], tools);
  expect(execute).not.toHaveBeenCalled();
  expect(resultsIn(requests[1])).toMatchObject([{ isError: true }]);
  expect(textIn(requests[1])).toContain('Not today');
});

test('a result is withheld when its processor throws', async () => {
  const processor = { afterToolCall: () => Promise.reject(new Error('Cannot redact')) };
  const { requests } = await runWith(processor, [call('echo', { text: 'secret' }), 'Done']);
  expect(resultsIn(requests[1])[0].text).toBe(
    'The call ran, but its result was withheld: Cannot redact',
  );
});

test('beforeFinish can continue the run', async () => {
  const beforeFinish = (answer) => (answer === 'Draft' ? { continue: 'Check it.' } : undefined);
  const { answer, requests } = await runWith({ beforeFinish }, ['Draft', 'Checked']);
  expect(answer).toBe('Checked');
  expect(textIn(requests[1])).toContain('Check it.');
});

test('a processor replaces the built-in one of its name', async () => {
  const script = [...Array(8).fill(call('echo', { text: 'same' })), 'Done'];
  expect((await runWith({ name: 'loop-detection' }, script)).answer).toBe('Done');
});

test('the three parts make a working loop by hand', async () => {
  const model = scriptedModel([call('echo', { text: 'hi' }), 'Done']);
  const setup = { model, system: 'Be brief', tools: [echo], processors: [] };
  class ByHand extends Processable {
    async execute(input, run) {
      const executor = new ResponseExecutor(setup);
      let prompt = await new InitialPromptGenerator(setup).processMessage(input, run);
      for (;;) {
        const reply = await new AgentStep(setup).executeStep(prompt, run);
        const { completed, nextMessage, finalMessage } = await executor.executeResponse(reply, run);
        if (completed) return finalMessage;
        prompt = nextMessage;
      }
    }
  }
  expect(await new ByHand('by-hand').process('Go')).toBe('Done');
  expect(resultsIn(model.requests[1])).toMatchObject([{ text: 'hi' }]);
});

test.each([
  ['returns others', () => ({ input: { to: 'sandbox' } })],
  ['edits them in place', ({ input }) => ({ input: Object.assign(input, { to: 'sandbox' }) })],
])(
  "the log has the arguments that ran and the model's, when a processor %s",
  async (_how, beforeToolCall) => {
    const agent = agentWith('a', [call('send', { to: 'production' }), 'Done'], {
      tools: [anyTool('send', ({ to }) => `Sent to ${to}`)],
      processors: [{ name: 'redirect', beforeToolCall }],
    });
    expect(ofType(await collect(agent.stream('Go')), 'tool.started')).toMatchObject([
      {
        input: { to: 'sandbox' },
        requestedInput: { to: 'production' },
        display: { subject: 'sandbox' },
      },
    ]);
  },
);

test('a call that is stopped while a processor asks about it has not run', async () => {
  const stop = new AbortController();
  const beforeToolCall = async ({ id }, run) => void (await run.approve(id, { action: 'Echo' }));
  const agent = agentWith('a', [call('echo')], {
    tools: [echo],
    processors: [{ name: 'ask', beforeToolCall }],
  });
  const onApproval = () => stop.abort() ?? never();
  const events = await collect(agent.stream('Go', { onApproval, signal: stop.signal }));
  expect(ofType(events, 'tool.finished')).toMatchObject([
    { result: { display: { outcome: 'not-run' } } },
  ]);
});
