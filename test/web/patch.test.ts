import { expect, test } from 'vitest';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { openApp } from '../support/browser.js';
import { patch } from '../support/patches.js';
import { call } from '../support/runs.js';

test('a patch is shown by its files, each with its own diff', async (context) => {
  const input = patch(
    ...['*** Update File: cart.js', '-const total = 1;', '+const total = 2;'],
    ...['*** Update File: tax.js', '*** Move to: lib/tax.js'],
    ...['*** Add File: notes.md', '+# Notes', '*** Delete File: old.txt'],
  );
  const files = { 'cart.js': 'const total = 1;\n', 'tax.js': 'rate\n', 'old.txt': 'unused\n' };
  const model = scriptedModel([call('apply_patch', input), 'Patched.'], { id: 'openai/gpt-5.5' });
  const { page, say, see, look } = await openApp(context, [], { files, model });
  await say('Tidy up');
  await see('Patched.');
  await page.getByText('Edited 5 files').first().click();
  await page.getByText('Edited 5 files').last().click();
  await see('cart.js, tax.js, lib/tax.js and 2 more');
  expect(await page.locator('.changed-file').allTextContents()).toEqual([
    'cart.js',
    'lib/tax.jsfrom tax.js',
    'notes.mdnew',
    'old.txtdeleted',
  ]);
  await look('patch');
});
