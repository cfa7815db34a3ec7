// The verdict of the checks, in a thread and in the sidebar.
import { expect, test } from 'vitest';
import { openApp } from '../support/browser.js';
import { write } from '../support/hosting.js';
import { call } from '../support/runs.js';

const suite = (...cases) => `import assert from 'node:assert';
import { test } from 'node:test';
import { half } from './half.js';
${cases.map(([name, input, output]) => `test('${name}', () => assert.equal(half(${input}), ${output}));`).join('\n')}
`;
const EVEN = ['halves an even number', 4, 2];
const ODD = ['rounds an odd number up', 5, 3];
const FILES = {
  'half.js': 'export const half = (n) => n / 2;\n',
  'half.test.js': suite(EVEN),
  'package.json': '{"type":"module","scripts":{"test":"node --test"}}',
};

test('a regression is named, stands through a question, and gives way to a proof', async (context) => {
  let replies = [
    ...['half.js', 'half.test.js'].map((path) => call('read_file', { path })),
    write('half.js', 'export const half = (n) => n / 3;\n'),
  ];
  const { page, say, see, look } = await openApp(context, () => replies.shift() ?? 'That is all.', {
    files: FILES,
  });
  const [thread, sidebar] = [page.getByRole('main'), page.getByRole('navigation')];

  await say('Round halves up');
  await see('1 new failure: halves an even number', thread);
  await see('Checks failed', sidebar);

  await say('Why does it fail?');
  await see('The code has not changed since.', thread);
  await see('Checks failed', sidebar);
  await look('regressed');

  replies = [
    write('half.js', 'export const half = (n) => Math.ceil(n / 2);\n'),
    write('half.test.js', suite(EVEN, ODD)),
  ];
  await say('Mend it');
  await see('1 new test fails without the change and passes with it: rounds an odd', thread);
  await see('Done', sidebar);
  expect(await page.locator('.verdict strong').last().textContent()).toBe('Checks passed');
  await look('proven');
});
