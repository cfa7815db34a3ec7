import { expect, test } from 'vitest';
import { coding, shell } from '../../../test/support/coding.js';
import { makeFolder } from '../../../test/support/folders.js';
import { call, count, resultsIn, textIn } from '../../../test/support/runs.js';
import { requireSandbox } from '../../../test/support/sandbox.js';
import { TenonError } from '../../core/errors.js';

const skill = (fields, body) => `---\n${fields}\n---\n${body}`;
const files = {
  '.tenon/skills/ship/SKILL.md': skill('description: ABOUT-SHIP', 'HOW-TO-SHIP'),
  '.tenon/skills/drop/SKILL.md': skill(
    'description: ABOUT-DROP\ndisable-model-invocation: true',
    'HOW',
  ),
};

test('the prompt has only names and descriptions until a skill is used', async () => {
  const script = [call('use_skill', { name: 'ship' }), call('use_skill', { name: 'drop' }), 'Done'];
  const { run, model } = coding({ '/': script }, { files });
  await run();
  expect(JSON.stringify(model.requests[0])).toContain('ship: ABOUT-SHIP');
  expect(JSON.stringify(model.requests[0])).not.toMatch(/HOW-TO|ABOUT-DROP/);
  expect(count(textIn(model.requests[2]), 'HOW-TO-SHIP')).toBe(1);
  expect(resultsIn(model.requests[2])[1]).toMatchObject({ isError: true });
});

test('a skill that was loaded, and the list, outlast a summary that omits them', async () => {
  const reads = Array.from({ length: 6 }, (_, n) => shell(`seq ${n} 3000`));
  const script = [
    call('use_skill', { name: 'ship' }),
    ...reads,
    new TenonError('context-overflow', 'Too long'),
  ];
  const { run, model } = coding({ '/': [...script, ...Array(9).fill('Summary')] }, { files });
  await run();
  const last = model.requests.at(-1);
  expect(last.messages.some(({ name }) => name === 'use_skill')).toBe(false);
  expect(textIn(last)).toMatch(/ABOUT-SHIP.*HOW-TO-SHIP/s);
});

test("the files of the user's own skill can be read and run, though Tenon's folder cannot", async (context) => {
  await requireSandbox(context);
  const home = makeFolder({
    'skills/mine/SKILL.md': skill('description: Mine', 'Run it'),
    'skills/mine/bin/go.sh': 'echo RAN',
  });
  const script = (request) => `${/are in (.*)$/.exec(resultsIn(request)[0].text)[1]}/bin/go.sh`;
  const steps = [
    call('use_skill', { name: 'mine' }),
    (request) => call('read_file', { path: script(request) }),
    (request) => shell(`sh ${script(request)}`),
    'Done',
  ];
  const { run, model } = coding({ '/': steps }, { policy: { home, permissions: 'workspace' } });
  await run();
  expect(
    resultsIn(model.requests[3])
      .slice(1)
      .map(({ text }) => text),
  ).toEqual(['1|echo RAN', 'RAN\nExit code 0.']);
});
