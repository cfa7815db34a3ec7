// Low-level behaviour of the terminal interface, in a real terminal.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openChat } from './support/chat.js';
import { eventually, newUser, newUserWithModel } from './support/command.js';
import { makeFolder, writeFiles } from './support/folders.js';
import { call, count, deferred } from './support/runs.js';
import { openTerminal } from './support/terminal.js';

const SMALL = { size: [80, 24] };
const lines = (length, of) => Array.from({ length }, (_, n) => `${of} ${n + 1}.\n`);

/** A user whose model streams the text that the test supplies, when the test supplies it. */
async function withDictation() {
  const asked = deferred();
  const server = createServer((request, response) => {
    if (request.method === 'GET') response.writeHead(404).end();
    else asked.resolve(response.writeHead(200, { 'content-type': 'text/event-stream' }));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const send = async (delta, finish_reason = null) =>
    (await asked.promise).write(
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`,
    );
  return {
    user: newUser({ env: { OPENAI_COMPATIBLE_BASE_URL: url } }),
    write: (content) => send({ content }),
    end: () => send({}, 'stop').then(async () => (await asked.promise).end('data: [DONE]\n\n')),
  };
}

test('300 lines in a window of 24 are each written once, and the scrollback is left alone', async (context) => {
  const { user, write, end } = await withDictation();
  const { enter, shows, settles, sent, everything } = await openChat(context, [], {
    user,
    ...SMALL,
  });
  await enter('Go');
  const all = lines(300, 'Row');
  for (const [n, line] of all.entries()) {
    await write(line);
    if (n % 30 === 0) await shows(line);
  }
  await end();
  await settles('Row 300.');
  expect(everything().replace(/ +$/gm, '')).toContain(all.join(''));
  expect(sent().match(/Row \d+\./g)).toHaveLength(300);
  expect(sent()).not.toMatch(/\p{Cc}\[[23]J/u);
  const climbs = [...sent().matchAll(/\p{Cc}\[(\d+)A/gu)].map(([, rows]) => Number(rows));
  expect(Math.max(...climbs)).toBeLessThan(24);
});

test('ten resizes during an answer leave one copy of everything', async (context) => {
  const { user, write, end } = await withDictation();
  const chat = await openChat(context, [], { user, ...SMALL });
  const { enter, shows, settles, tmux, everything } = chat;
  await enter('Go');
  await write(`FINISHED\nOPEN ${'word '.repeat(12)}`);
  await shows('OPEN');
  for (const widths of [[60], [100, 45, 80], [50], [120, 40], [90, 55, 80]]) {
    for (const columns of widths) tmux('resize-window', '-x', String(columns), '-y', '24');
    await write(`w${widths[0]} `);
    await shows(`w${widths[0]}`);
  }
  await end();
  await settles('OPEN');
  for (const marker of ['FINISHED', 'OPEN', '› Go']) expect(count(everything(), marker)).toBe(1);
  expect(everything()).not.toContain('Esc stops');
});

test.for([true, false])(
  'a paste of 500 lines is one edit (marked: %s)',
  async (isMarked, context) => {
    const { paste, press, shows, settles, requests } = await openChat(context, [{ text: 'Read.' }]);
    const text = lines(500, '\tpasted').join('');
    paste(`Start\n${text}`, { isMarked });
    await shows(/\[paste #1 \+50\d lines\]/);
    expect(requests).toHaveLength(0);
    press('Enter');
    await settles('Read.');
    expect(requests[0].text).toContain(`Start\n${text.trimEnd()}`);
  },
);

test("the terminal's own cursor is at the caret, in text of any width", async (context) => {
  const { press, shows, value } = await openChat(context, []);
  press('日本👨‍👩‍👧');
  press('BSpace', '語', 'Left');
  press('中');
  await shows('› 日本中語\n');
  await eventually(() => expect([value('cursor_x'), value('cursor_flag')]).toEqual(['8', '1']));
});

const THROWING = {
  '.tenon/agents/bad/agent.yaml': '',
  '.tenon/agents/bad/src/index.ts': `import { defineAgent } from 'tenon';
export default defineAgent({ onMessage: () => new Promise(() => setTimeout(() => { throw new Error('Boom'); })) });`,
};

test.for([
  ['a command', 'exit 0', ({ enter }) => enter('/quit')],
  [
    'a signal',
    'exit 130',
    ({ value }) => execFileSync('pkill', ['-TERM', '-P', value('pane_pid')]),
  ],
  ['an exception', /Boom\nexit 1/, ({ enter }) => enter('Go')],
])('every mode is put back after %s', async ([, ending, leave], context) => {
  const folder = makeFolder();
  const launcher = `stty -g > ${folder}/before; "$@"; code=$?; stty -g > ${folder}/after; (exit $code)`;
  const args = ['-i', '--trust', '--agent', 'bad'];
  const chat = await openChat(context, [], { files: THROWING, launcher, args });
  await leave(chat);
  await chat.shows(ending);
  expect(readFileSync(join(folder, 'after'), 'utf8')).toBe(
    readFileSync(join(folder, 'before'), 'utf8'),
  );
  await eventually(() => expect(chat.sent()).toMatch(/exit \d/));
  const sent = chat.sent();
  for (const [on, off] of [
    ['?2004h', '?2004l'],
    ['>1u', '<u'],
    ['?25l', '?25h'],
    ['?7l', '?7h'],
  ]) {
    expect(sent.lastIndexOf(off)).toBeGreaterThan(sent.lastIndexOf(on));
  }
});

test('no control sequence gets out of a model, a file or a command', async (context) => {
  const evil = 'A\x1b]0;OWNED\x07\x1b[8m\x9b2J\rB';
  const script = [
    { reasoning: evil, text: evil, ...call('write_file', { path: `${evil}.txt`, content: evil }) },
    call('run_command', { command: `cat *.txt; exit 1 # ${evil}` }),
    call('update_todos', { todos: [{ text: evil, status: 'pending' }] }),
    { text: `\`\`\`js\n${evil}\n\`\`\`\n[x](${evil}) &#27;[8m End.` },
  ];
  const chat = await openChat(context, script, { args: ['--permissions', 'full'] });
  await chat.enter('Go');
  await chat.settles('End.');
  await chat.enter('/diff');
  await chat.settles('untracked file');
  chat.press('C-o');
  await chat.shows('other items');
  expect(chat.sent()).toContain('\\u001b]0;OWNED');
  for (const sequence of ['\x1b]', '\x1b[8m', '\x9b', '\rB'])
    expect(chat.sent()).not.toContain(sequence);
});

test('a diff goes through delta when there is one, and only its colours get through', async (context) => {
  const bin = makeFolder();
  writeFiles(bin, { delta: `#!/bin/sh\nprintf '\\033[35mDELTA\\033[0K\\033]0;x\\007\\n'; cat` });
  chmodSync(join(bin, 'delta'), 0o755);
  const script = [call('write_file', { path: 'a.md', content: 'new\n' }), { text: 'Done.' }];
  const user = await newUserWithModel(script, { env: { PATH: `${bin}:${process.env.PATH}` } });
  const { shows, sent } = openTerminal(context, user, { args: ['Go'] });
  await shows(/✓ Write a\.md.*DELTA\\u001b\]0;x.*\+new.*Done\..*thread \w+\nexit 0/s);
  expect(sent()).toContain('\x1b[35mDELTA');
});

test('a task with piped input and a redirected answer still asks, and the answer is plain', async (context) => {
  const script = [call('run_command', { command: 'touch made' }), { text: '**Made**' }];
  const user = await newUserWithModel(script);
  const launcher = 'echo PIPED | "$@" > ~/answer';
  const { shows, press } = openTerminal(context, user, {
    args: ['Go', '--permissions', 'ask'],
    launcher,
  });
  await shows(/│ touch made.*Allow it\?/s);
  press('y', 'Enter');
  await shows(/thread \w+\nexit 0/);
  expect(readFileSync(join(user.env.HOME, 'answer'), 'utf8')).toBe('**Made**\n');
  expect(user.requests[0].text).toContain('PIPED');
});

test('a task that was stopped resumes by itself, where a conversation would open', async (context) => {
  const user = await newUserWithModel([{ end: 'stall' }, { text: 'Resumed.' }]);
  const first = openTerminal(context, user, { args: ['Go'] });
  await eventually(() => expect(user.requests).toHaveLength(1));
  first.press('Escape');
  await first.shows(/To go on.*exit 130/s);
  await openTerminal(context, user, { args: ['--continue'] }).shows(/Resumed\..*exit 0/s);
});

test('a question waits until what it asks about is in sight', async (context) => {
  const bin = makeFolder();
  writeFiles(bin, { delta: '#!/bin/sh\nsleep 2; cat' });
  chmodSync(join(bin, 'delta'), 0o755);
  const script = [
    call('write_file', { path: 'a.md', content: 'new\n' }),
    call('run_command', { command: 'touch made', unsandboxed: true }),
  ];
  const user = await newUserWithModel(script, { env: { PATH: `${bin}:${process.env.PATH}` } });
  const { sent } = openTerminal(context, user, { args: ['Go'] });
  await eventually(() => expect(sent()).toContain('Allow it?'));
  expect(sent().split('Allow it?')[0]).toMatch(/\+new.*│.*touch made/s);
});
