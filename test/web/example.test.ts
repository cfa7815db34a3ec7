import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openPage } from '../support/browser.js';
import { CLONE, eventually, launch, newUserWithModel } from '../support/command.js';
import { call } from '../support/runs.js';

test('the example serves its own agent to useChat, across a reload', async (context) => {
  const { page, editor, see, button } = await openPage(context);
  const { env, requests } = await newUserWithModel([
    call('place_order', { sku: 'A-17', units: 17 }),
    { text: 'They are ordered.' },
  ]);
  const { output } = launch(
    [process.execPath, join(CLONE, 'node_modules/.bin/jiti'), 'examples/chat/server.ts'],
    { cwd: CLONE, env: { ...env, PORT: '0' } },
  );
  await eventually(() => expect(output).toMatchObject({ stdout: expect.stringMatching(/\n/) }));
  await page.goto(output.stdout.trim());
  await editor.fill('Order 17');
  await editor.press('Enter');
  await button('Allow').waitFor();
  await page.reload();
  await button('Allow').click();
  await see('They are ordered.');
  expect(await page.locator('p').allTextContents()).toEqual([
    'user: Order 17',
    'assistant: They are ordered.',
  ]);
  await button('New chat').click();
  await page.locator('p').first().waitFor({ state: 'detached' });
  expect(requests[1].toolResults[0].text).toBe('Ordered 17 of A-17.');
});
