import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { hosted } from '../../../test/support/code-agent.js';
import { fileAppears } from '../../../test/support/command.js';
import { git, makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import {
  agentWith,
  anyTool,
  call,
  collect,
  deferred,
  ofType,
  textIn,
} from '../../../test/support/runs.js';
import { createCoder } from '../../coder/coder.js';
import {
  Agent,
  AgentStep,
  InitialPromptGenerator,
  ResponseExecutor,
  threadHandle,
  Workflow,
} from '../../index.js';
import { scriptedModel } from '../../testing/scripted-model.js';
import { parseStatus } from './git.js';

const failureOf = (promise) =>
  promise.then(
    () => 'no failure',
    (error) => error.message,
  );

test('onMessage gets the text and the ids, and what it returns is the answer and joins the history', async () => {
  const seen = [];
  const { ask } = hosted(
    (message, host) => seen.push([message, host.chat.history()]) && { n: seen.length },
  );
  expect([await ask('One'), await ask('Two')]).toEqual([{ n: 1 }, { n: 2 }]);
  expect(seen[1][0]).toMatchObject({ text: 'Two', threadId: 't' });
  expect(seen[1][0].messageId).not.toBe(seen[0][0].messageId);
  expect(seen[1][1].map(({ role, text }) => `${role}: ${text}`)).toEqual([
    'user: One',
    'assistant: {"n":1}',
    'user: Two',
  ]);
});

describe('files', () => {
  test('a path that ends in a slash is not written as a file', async () => {
    const { ask, cwd } = hosted((_message, { fs }) => failureOf(fs.write('docs/', 'text')));
    expect(await ask()).toMatch(/names a folder/);
    expect(readdirSync(cwd)).not.toContain('docs');
  });

  test('are read whole, listed, written and edited, and undo takes it back', async () => {
    const long = 'line\n'.repeat(30_000);
    const files = {
      'a.txt': 'one\r\n',
      'src/deep/b.txt': long,
      '.gitignore': 'out/',
      'out/c.txt': '',
    };
    const { ask, read, project } = hosted(
      async (_message, { fs }) => {
        await fs.write('a.txt', `${await fs.read('a.txt')}two\n`);
        await fs.edit('a.txt', 'one', '1');
        await fs.createDirectory('src/new');
        const lists = [await fs.list('src'), await fs.list('.', { recursive: true })];
        return [
          await fs.read('src/deep/b.txt'),
          await fs.exists('a.txt'),
          await fs.exists('b'),
          ...lists,
        ];
      },
      { files },
    );
    expect(await ask()).toEqual([
      long,
      true,
      false,
      ['src/deep/', 'src/new/'],
      ['.gitignore', 'a.txt', 'src/deep/b.txt'],
    ]);
    expect(read('a.txt')).toBe('1\r\ntwo\r\n');
    await project.undo({ direction: 'undo' });
    expect(read('a.txt')).toBe('one\r\n');
  });

  test('and commands pass the gate', async () => {
    const outside = makeFolder();
    const attempts = (_message, { fs, terminal, git }) =>
      Promise.all(
        [
          fs.read('~/.ssh/id_ed25519'),
          fs.write(join(outside, 'out'), ''),
          fs.write('a', ''),
          terminal.run('touch b'),
          git.run('push'),
        ].map(failureOf),
      );
    const { ask, cwd } = hosted(attempts, {
      policy: { permissions: 'ask', deny: ['git push'] },
    });
    const expected = [
      /off limits/,
      /needs approval.*outside the project/,
      /needs approval/,
      /needs approval/,
      /rule "git push"/,
    ];
    expect(await ask()).toEqual(expected.map((it) => expect.stringMatching(it)));
    expect([readdirSync(cwd), readdirSync(outside)]).toEqual([['.git'], []]);
  });

  test('that hold secrets are read with masks, which cannot be written back', async () => {
    const copy = async (_message, { fs }) => {
      const text = await fs.read('.env');
      return [text, await failureOf(fs.write('.env', `${text}B=2\n`))];
    };
    const { ask, read } = hosted(copy, { files: { '.env': 'TOKEN=hunter2\n' } });
    expect(await ask()).toEqual(['TOKEN=[secret TOKEN]\n', expect.stringContaining('a mask')]);
    expect(read('.env')).toBe('TOKEN=hunter2\n');
  });

  test("that changed end with the project's checks", async () => {
    const { ask } = hosted((_message, { fs }) => fs.write('a.js', ''), {
      policy: { checks: ['exit 1'] },
    });
    await expect(ask()).rejects.toMatchObject({ code: 'checks' });
  });
});

describe('commands', () => {
  test('give their exit code and whole output, and say when that was too long', async () => {
    const { ask } = hosted(async (_message, { terminal }) => [
      await terminal.run('seq 50000; exit 3'),
      await terminal.run('seq 500000'),
      await terminal.run('sleep 600', { timeoutSeconds: 0.1 }),
    ]);
    const [long, tooLong, slow] = await ask();
    expect([long.exitCode, long.output.split('\n').length, long.isCut]).toEqual([3, 50_000, false]);
    expect([tooLong.isCut, slow.exitCode]).toEqual([true, null]);
  });

  test('get any argument of a list as it is', async () => {
    const word = fc.string({ unit: fc.constantFrom(...'a $`\'"\\;&|*?~#=!(){}<>é-') });
    const words = fc.sample(word, 200);
    const { ask } = hosted((_message, { terminal }) =>
      terminal.run(['printf', '[%s]\\n', ...words]),
    );
    expect((await ask()).output.split('\n')).toEqual(words.map((it) => `[${it}]`));
  });
});

describe('git', () => {
  test("tells the status, the diff and the log, and a commit leaves the user's staged work alone", async () => {
    const { ask, cwd } = hosted(async (_message, host) => {
      await host.fs.write('a $b.txt', 'new\n');
      const before = [await host.git.status(), await host.git.diff()];
      return [
        ...before,
        await host.git.commit('Add `a`', ['a $b.txt']),
        await host.git.log({ count: 1 }),
      ];
    });
    for (const [key, value] of [
      ['name', 'Test'],
      ['email', 't@example.com'],
    ])
      git(cwd, 'config', `user.${key}`, value);
    writeFiles(cwd, { 'mine.txt': '' });
    git(cwd, 'add', 'mine.txt');

    const [status, diff, id, log] = await ask();
    expect(status).toEqual({
      branch: 'main',
      files: [
        { path: 'mine.txt', status: 'A ' },
        { path: 'a $b.txt', status: '??' },
      ],
    });
    expect(diff).toContain('+new');
    expect(log).toMatchObject([{ id, author: 'Test', subject: 'Add `a`' }]);
    expect(git(cwd, 'status', '--porcelain')).toBe('A  mine.txt\n');
  });

  test('status gives any name as it is, also after a rename', () => {
    const name = fc.string({
      unit: fc.constantFrom('a', ' ', '"', '\\', '\t', '\n', 'é', '日', ' -> ', '1'),
      minLength: 1,
    });
    const names = [...new Set(fc.sample(name, 100))];
    const cwd = makeRepository({ 'old name': 'the same text' });
    git(cwd, 'mv', 'old name', 'new -> name');
    writeFiles(cwd, Object.fromEntries(names.map((it) => [it, ''])));
    const { files } = parseStatus(git(cwd, 'status', '--porcelain', '--branch'));
    expect(files.map(({ path }) => path).sort()).toEqual([...names, 'new -> name'].sort());
  });
});

test('each question to the model stands alone, and a role has its own model', async () => {
  const cheap = scriptedModel(['no JSON', '{"n":1}', '{"n":2}']);
  const schema = z.object({ n: z.number() });
  const { ask, model } = hosted(
    async ({ text }, { llm }) => [
      await llm.generate(text, { system: 'Be brief' }),
      await llm.generate(text, { role: 'cheap', schema }),
    ],
    { script: ['A', 'B'], roles: { cheap } },
  );
  expect([await ask('First'), await ask('Second')]).toEqual([
    ['A', { n: 1 }],
    ['B', { n: 2 }],
  ]);
  expect([model.requests[1].system, textIn(model.requests[1])]).toEqual(['Be brief', 'Second']);
});

test('status messages are events, and a question gets an answer, or none when nobody is there', async () => {
  const { events } = hosted(async (_message, { chat }) => {
    await chat.send('Working');
    return (await chat.ask('Which?', { choices: ['a', 'b'] })) ?? 'none';
  });
  const onApproval = ({ question }) => ({ decision: 'answer', text: question.choices[1] });
  const all = await events('Go', { onApproval });
  expect([ofType(all, 'status.reported')[0].text, all.at(-1).text]).toEqual(['Working', 'b']);
  expect((await events()).at(-1).text).toBe('none');
});

test("memory outlasts a thread, and is the project's own", async () => {
  const counting = async ({ text }, { memory }) => {
    if (text === 'Forget') await memory.delete('n');
    await memory.set('n', ((await memory.get('n')) ?? 0) + 1);
    return memory.get('n');
  };
  const { ask, thread } = hosted(counting);
  const inOther = () => hosted(counting).ask('Go', { ...thread, threadId: 'v' });
  expect([
    await ask(),
    await ask('Go', { threadId: 'u' }),
    await inOther(),
    await ask('Forget'),
  ]).toEqual([1, 2, 1, 1]);
});

test("children's ends and the user's messages arrive as events", async () => {
  const waiting = deferred();
  const { ask, thread } = hosted(
    async (_message, { children, events }) => {
      children.start('helper', 'Task');
      const seen = [await children.run((n) => n + 1, 1), await events.next()];
      waiting.resolve();
      return [...seen, await events.next({ timeoutMs: 60_000 })];
    },
    { agents: { helper: agentWith('helper', ['Report']) } },
  );
  const answer = ask();
  await waiting.promise;
  await threadHandle(thread.store, 't').send('More');
  expect(await answer).toMatchObject([
    2,
    { kind: 'child', output: 'Report' },
    { content: [{ text: 'More' }] },
  ]);
});

test('awaited children, background children and steps of one name are never taken for each other', async () => {
  const { ask } = hosted(
    async (_message, { children, events, run }) => {
      const answers = [await children.run('echo', 'A'), await children.run('echo', 'B')];
      for (const task of ['C', 'D']) children.start('echo', task);
      for await (const { output } of events) answers.push(output);
      return [...answers.sort(), await run.step('echo', () => 'E', undefined)].join('');
    },
    { agents: { echo: agentWith('echo', textIn) } },
  );
  expect([await ask(), await ask()]).toEqual(['ABCDE', 'ABCDE']);
});

test('a call that is not awaited is not lost, and its failure is a warning', async () => {
  const all = await hosted(async (_message, { chat, fs }) => {
    await fs.read('caught').catch(() => undefined);
    fs.read('missing');
    chat.send('Finished');
    return 'Answer';
  }).events();
  expect([all.at(-1).text, ofType(all, 'status.reported').length]).toEqual(['Answer', 1]);
  expect(ofType(all, 'warning.raised')).toMatchObject([
    { text: expect.stringMatching(/not awaited.*missing/) },
  ]);
});

describe('inside a handler', () => {
  test('every level joins the one thread, and shares its model and its usage', async () => {
    const { events, thread, read } = hosted(
      async (_message, host) => {
        const step = {
          id: 'ask',
          execute: async () => ({
            success: true,
            data: { a: await Agent.create({ name: 'inner' }).process('1') },
          }),
        };
        const { a } = await new Workflow({ name: 'flow', steps: [step] }).process({});
        const b = await createCoder({ project: host.project }).process('2');
        const setup = { model: host.llm.model(), system: '', tools: [], processors: [] };
        const prompt = await new InitialPromptGenerator(setup).processMessage('3', host.run);
        const reply = await new AgentStep(setup).executeStep(prompt, host.run);
        return (
          a + b + (await new ResponseExecutor(setup).executeResponse(reply, host.run)).finalMessage
        );
      },
      { script: ['A', call('write_file', { path: 'a.md', content: 'new' }), 'B', 'C'] },
    );
    const all = await events();
    const replies = ofType(all, 'reply.finished');
    expect(replies.map(({ path }) => path.replace(/~[\d.]+/g, ''))).toEqual([
      '/mine/flow/ask/inner',
      '/mine/agent',
      '/mine/agent',
      '/mine',
      '/',
    ]);
    const tokens = replies.reduce((sum, { usage }) => sum + usage.inputTokens, 0);
    expect(ofType(all, 'run.finished')).toMatchObject([
      { text: 'ABC', usage: { inputTokens: tokens } },
    ]);
    expect([read('a.md'), (await thread.store.listThreads({})).length]).toEqual(['new', 1]);
  });

  test("an agent streams its own events, and remembers only when it is given the thread's id", async () => {
    const inner = agentWith('inner', (_request, n) => `R${n}`);
    const { events } = hosted(async ({ text, threadId }) => {
      const own = await collect(inner.stream(`${text}a`, { threadId }));
      await inner.process(`${text}b`, { threadId });
      await inner.process(`${text}c`);
      return own.at(-1).text + ofType(own, 'text.delta').length;
    });
    await events('X');
    expect((await events('Y')).at(-1).text).toBe('R31');
    expect(inner.model.requests.slice(4).map(textIn)).toEqual(['Xa\nR0\nXb\nR1\nYa\nR3\nYb', 'Yc']);
  });

  test('an agent in a thread of its own keeps the model, and gains no rights', async () => {
    const { events, cwd } = hosted(
      (_message, { project, run }) => {
        run.makeReadOnly();
        return createCoder({ project }).process('Aside', { threadId: 'other' });
      },
      { script: [call('write_file', { path: 'a', content: '' }), 'Done'] },
    );
    const all = await events();
    expect([all.at(-1).text, readdirSync(cwd)]).toEqual(['Done', ['.git']]);
    expect(JSON.stringify(all)).not.toContain('Aside');
  });

  test('an agent of the approver is no part of the run', async () => {
    const judge = agentWith('judge', ['Yes']);
    const onApproval = async () => ({ decision: 'answer', text: await judge.process('Well?') });
    const all = await hosted((_message, { chat }) => chat.ask('Go on?')).events('Go', {
      onApproval,
    });
    expect([all.at(-1).text, ofType(all, 'context.started')]).toEqual(['Yes', []]);
  });

  test("an agent's budget is the run's", async () => {
    const script = [{ text: 'A', usage: { cost: 2 } }, 'B'];
    const { ask } = hosted(
      async (_message, { llm }) => [await llm.generate('1'), await llm.generate('2')],
      { script },
    );
    await expect(ask('Go', { maxCost: 1 })).rejects.toMatchObject({ code: 'limit' });
  });
});

describe('a resumed handler', () => {
  test('repeats no call, and learns that a command was interrupted', async () => {
    const { ask, resume, cwd, read, thread } = hosted(
      async (_message, { terminal, llm, chat }) => {
        await chat.send('Begun');
        const word = await llm.generate('A word?');
        for (const _twice of [1, 2]) await terminal.run('echo done >> log');
        return [word, (await terminal.run('echo slow >> log; touch mark; sleep 600')).exitCode];
      },
      { script: ['Word'] },
    );
    const stop = new AbortController();
    const stopped = failureOf(ask('Go', { signal: stop.signal }));
    await fileAppears(cwd, 'mark');
    stop.abort();
    expect(await stopped).toMatch(/stopped/);

    expect(await resume()).toEqual(['Word', null]);
    expect(read('log')).toBe('done\ndone\nslow\n');
    const log = await thread.store.read('t', 0);
    expect([
      ofType(log, 'status.reported').length,
      ofType(log, 'message.received').filter(({ path }) => path === '/').length,
    ]).toEqual([1, 1]);
  });

  test('tries a git command again that had failed', async () => {
    const { ask, resume, cwd } = hosted((_message, host) =>
      host.git.run('rev-parse', '--verify', 'v1'),
    );
    expect(await failureOf(ask())).toMatch(/git rev-parse failed/);
    git(cwd, 'tag', 'v1');
    expect(await resume()).toMatch(/^[\da-f]{40}$/);
  });

  test('runs a command that was only waiting for approval', async () => {
    const { ask, resume } = hosted(
      async (_message, { terminal }) => (await terminal.run('touch a.md')).exitCode,
      { policy: { permissions: 'ask' } },
    );
    const stop = new AbortController();
    await failureOf(
      ask('Go', { signal: stop.signal, onApproval: () => new Promise(() => stop.abort()) }),
    );
    expect(await resume({ onApproval: () => ({ decision: 'allow' }) })).toBe(0);
  });

  test('gets each result again, in whatever order it asks', async () => {
    let order = ['a', 'b', 'c'];
    const { ask, resume, model } = hosted(
      async (_message, { llm }) => {
        const answers = await Promise.all(order.map((it) => llm.generate(it)));
        if (order[0] === 'a') throw new Error('Crash');
        return answers;
      },
      { script: (request) => textIn(request).toUpperCase() },
    );
    await failureOf(ask());
    order = ['c', 'd', 'a', 'b'];
    expect([await resume(), model.requests.length]).toEqual([['C', 'D', 'A', 'B'], 4]);
  });

  test('takes the same turn after a failure that it caught, until it has failed itself', async () => {
    const stop = new AbortController();
    const seen = [];
    const { ask, resume } = hosted(async (_message, { fs, run }) => {
      seen.push(await fs.read('a.md').catch(() => 'missing'));
      await fs.write('a.md', 'there');
      stop.abort();
      await fs.exists('a.md');
      if (run.attempt === 1) throw new Error('Crash');
    });
    await failureOf(ask('Go', { signal: stop.signal }));
    await failureOf(resume());
    await resume();
    expect(seen).toEqual(['missing', 'missing', 'there']);
  });

  test("does not give one tool call the result of another's", async () => {
    const script = [call('count'), new Error('Down'), call('count'), 'Done'];
    const { ask, resume, read } = hosted(
      (_message, { terminal }) =>
        Agent.create({
          name: 'inner',
          tools: [anyTool('count', () => terminal.run('echo x >> a.md'))],
        }).process('Go'),
      { script },
    );
    await failureOf(ask());
    await resume();
    expect(read('a.md')).toBe('x\nx\n');
  });
});
