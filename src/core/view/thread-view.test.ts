import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agentWith, anyTool, call, collect, never } from '../../../test/support/runs.js';
import { delegateTool } from '../../coder/delegate.js';
import { updateTodos } from '../../coder/todos.js';
import { textContent } from '../messages.js';
import { NO_USAGE } from '../usage.js';
import { finalItemOf } from './items.js';
import { ThreadView } from './thread-view.js';

function updatesOf(events) {
  const view = new ThreadView();
  return events.flatMap((event) => view.apply(event));
}

const itemsOf = (events) => updatesOf(events).flatMap((it) => finalItemOf(it) ?? []);
const callsOf = (events) => itemsOf(events).filter(({ type }) => type === 'call');
const stored = (...bodies) =>
  bodies.map((body, n) => ({ threadId: 't', runId: 'r', path: '/', seq: n + 1, ...body }));

test('a tool says how its calls are shown, and one that does not is shown by its name', async () => {
  const display = { kind: 'fetch', title: 'Download', subject: ['url'], locations: ['to'] };
  const tools = [anyTool('get', () => 'Got', { display }), anyTool('sum', () => '3')];
  const script = [call('get', { to: ['a', 'b'], url: 'u' }), call('sum', { n: 1, of: 'x' }), 'OK'];
  expect(callsOf(await collect(agentWith('a', script, { tools }).stream('Go')))).toMatchObject([
    {
      toolKind: 'fetch',
      title: 'Download',
      subject: 'u',
      locations: [{ path: 'a' }, { path: 'b' }],
    },
    { toolKind: 'other', title: 'sum', subject: 'x', status: 'done', output: '3' },
  ]);
});

test('a call that was denied, or never ran, is not shown as one that failed', async () => {
  const asksItself = async (_input, { approve }) => {
    await approve({ action: 'Pay', subject: '$5', reason: '' });
    throw new Error('No payment was made.');
  };
  const tools = [
    anyTool('asks', () => '', { needsApproval: true }),
    anyTool('guarded', () => ''),
    anyTool('pays', asksItself),
    anyTool('fails', () => Promise.reject(new Error('Broken'))),
  ];
  const guard = ({ name }) => (name === 'guarded' ? { deny: 'No.' } : undefined);
  const script = [...['asks', 'guarded', 'pays', 'unknown', 'fails'].map((it) => call(it)), 'OK'];
  const agent = agentWith('a', script, {
    tools,
    processors: [{ name: 'g', beforeToolCall: guard }],
  });
  const events = await collect(agent.stream('Go', { onApproval: () => ({ decision: 'deny' }) }));
  const statuses = callsOf(events).map(({ status }) => status);
  expect(statuses).toEqual(['denied', 'denied', 'denied', 'not-run', 'failed']);
});

test('an edit whose question was never answered has not run, and the question is withdrawn', async () => {
  const stop = new AbortController();
  const onApproval = () => {
    stop.abort();
    return never();
  };
  const tools = [anyTool('edit', () => '', { needsApproval: true })];
  const agent = agentWith('a', [call('edit')], { tools });
  const events = await collect(agent.stream('Go', { onApproval, signal: stop.signal }));
  expect(callsOf(events)).toMatchObject([{ status: 'not-run' }]);
  expect(updatesOf(events).filter(({ item }) => item?.type === 'approval')).toMatchObject([
    { type: 'added' },
    { type: 'discarded' },
  ]);
  const withoutResult = events.filter(({ type }) => type !== 'tool.finished');
  expect(callsOf(withoutResult)).toMatchObject([{ status: 'not-run' }]);
});

test('a warning or a status that ends in an ellipsis is shown, and a transient status is not kept', () => {
  const events = stored(
    { type: 'warning.raised', text: 'Left out: a, b, c…' },
    { type: 'status.reported', text: 'Thinking it over…' },
    { type: 'status.reported', text: 'Cloning', isTransient: true },
  );
  expect(itemsOf(events).map(({ text }) => text)).toEqual([
    'Left out: a, b, c…',
    'Thinking it over…',
  ]);
  expect(updatesOf(events).at(-1).activity).toEqual({ kind: 'preparing', text: 'Cloning' });
});

test('a quiet tool is shown only when it fails', async () => {
  const todos = [{ text: 'Look', status: 'pending' }];
  const script = [call('update_todos', { todos }), call('update_todos', { todos: 5 }), 'OK'];
  const items = itemsOf(
    await collect(agentWith('a', script, { tools: [updateTodos] }).stream('Go')),
  );
  expect(items.filter(({ type }) => type === 'todos' || type === 'call')).toMatchObject([
    { todos },
    { title: 'Todos', status: 'failed' },
  ]);
});

test.each([false, true])(
  'a sub-agent is one item that holds its work (background: %s)',
  async (background) => {
    const child = agentWith('child', [call('look'), 'Found'], {
      tools: [anyTool('look', () => '')],
    });
    const tools = [delegateTool({ agents: { child } })];
    let replies = 0;
    const script = () => (replies++ ? 'OK' : call('delegate', { task: 'Search', background }));
    const items = itemsOf(await collect(agentWith('a', script, { tools }).stream('Go')));
    const [agent, ...others] = items.filter(({ kind }) => kind === 'agent');
    expect([agent, others]).toMatchObject([
      { name: 'child', subject: 'Search', status: 'done' },
      [],
    ]);
    expect(items.filter(({ speaker }) => speaker)).toMatchObject([
      { name: 'look', speaker: 'child 1', parents: [agent.id] },
      { text: 'Found', speaker: 'child 1', parents: [agent.id] },
    ]);
  },
);

test('calls that Tenon 0.1 stored get the titles and outcomes of new ones', () => {
  const pair = (callId, name, input, text, rest = {}) => [
    { type: 'tool.started', callId, name, input },
    { type: 'tool.finished', callId, name, result: { content: textContent(text), ...rest } },
  ];
  const failed = { isError: true, display: { summary: 'exit 2', exitCode: 2 } };
  const events = stored(
    ...pair('a', 'run_command', { command: 'make' }, 'No rule\nExit code 2.\nAdvice', failed),
    ...pair('b', 'edit_file', { path: 'a.js' }, 'Edited', { display: { diff: '-a\n+b' } }),
    ...pair('c', 'write_file', { path: 'b.js' }, 'This call did not run: the run ended first.', {
      isError: true,
    }),
    ...pair('d', 'db--drop', { table: 'users' }, 'Denied: No.', { isError: true }),
    ...pair('e', 'update_todos', { todos: [] }, 'Saved'),
    { type: 'status.reported', text: 'Preparing the workspace…' },
  );
  expect(itemsOf(events)).toMatchObject([
    {
      title: 'Run',
      subject: 'make',
      status: 'failed',
      output: 'No rule',
      note: 'Exit code 2.\nAdvice',
    },
    { toolKind: 'edit', subject: 'a.js', status: 'done', diff: '-a\n+b' },
    { title: 'Write', status: 'not-run' },
    { title: 'db--drop', subject: 'users', status: 'denied' },
  ]);
});

test('whatever a log holds, each item is added before it changes, and a run leaves nothing open', () => {
  const event = (type, fields = {}) =>
    fc.record({ type: fc.constant(type), path: fc.constantFrom('/', '/s', '/s/t'), ...fields });
  const [callId, text] = [fc.constantFrom('a', 'b'), fc.constantFrom('', 'x', 'xy')];
  const display = fc.record({
    kind: fc.constant('other'),
    title: text,
    subject: text,
    isQuiet: fc.boolean(),
    stepId: fc.constantFrom(undefined, 's', 't'),
  });
  const anyEvent = fc.oneof(
    event('tool.started', { callId, name: text, input: fc.constant({}), display }),
    event('tool.finished', {
      callId,
      name: text,
      result: fc.record({ content: text.map(textContent), isError: fc.boolean() }),
    }),
    event('check.started', { callId, command: text, folder: text }),
    event('check.finished', { callId, outcome: fc.constant('passed'), output: text }),
    event('approval.requested', { callId, approvalId: callId, request: fc.constant({}) }),
    event('approval.answered', { approvalId: callId, answer: fc.constant({ decision: 'deny' }) }),
    event('step.started', { name: text, isCall: fc.boolean() }).filter(({ path }) => path !== '/'),
    event('step.finished').filter(({ path }) => path !== '/'),
    event('output.delta', { callId, text }),
    event('text.delta', { text }),
    event('progress.restated', { text, reasoning: text, outputs: fc.constant({ a: 'x' }) }),
    event('reply.finished', { content: text.map(textContent) }),
    event('a type from a newer version'),
  );
  const end = { type: 'run.finished', text: '', usage: NO_USAGE, checks: { status: 'not-run' } };
  fc.assert(
    fc.property(fc.array(anyEvent, { maxLength: 30, size: 'max' }), (bodies) => {
      const open = new Set();
      for (const update of updatesOf(stored(...bodies, end))) {
        const { type, item } = update;
        if (type === 'activity') continue;
        if (type === 'changed' || type === 'discarded') expect(open).toContain(item.id);
        if (type === 'discarded' || finalItemOf(update)) open.delete(item.id);
        else open.add(item.id);
      }
      expect([...open]).toEqual([]);
    }),
    { numRuns: 500 },
  );
});

test("a watcher that joins a resumed run does not take a sub-agent's words for the root's", () => {
  const reply = { type: 'reply.finished', path: '/delegate-a', content: textContent('Found') };
  expect(itemsOf(stored(reply))).toMatchObject([{ text: 'Found', speaker: 'child 1' }]);
});

test('a question is asked again after a crash, and withdrawn when a paused run goes on', () => {
  const asked = { type: 'approval.requested', callId: 'a', approvalId: 'a', request: {} };
  const updates = updatesOf(stored(asked, asked, { type: 'run.resumed' }));
  const aboutIt = updates.filter(({ item }) => item?.type === 'approval');
  expect(aboutIt.map(({ type }) => type)).toEqual(['added', 'changed', 'discarded']);
});
