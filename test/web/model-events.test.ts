// What the web app shows of a provider's waits and of its own searches.
import { expect, test } from 'vitest';
import { openPage } from '../support/browser.js';
import { eventually, newUserWithModel } from '../support/command.js';
import { requireSandbox } from '../support/sandbox.js';

test('a search shows its sources, and a wait is shown also after a reload', async (context) => {
  await requireSandbox(context);
  const sources = [{ url: 'https://nodejs.org/en/blog', title: 'Node.js blog' }];
  const user = await newUserWithModel([
    { search: { query: 'node release', sources }, text: 'Node 26.' },
    { status: 529, error: 'Overloaded', headers: { 'retry-after': '110' } },
  ]);
  const { page, say, see, look } = await openPage(context);
  const running = user.start(['web', '--no-open']);
  await eventually(() => expect(running.output.stdout).toMatch(/^http:\S+\n/));
  await page.goto(running.output.stdout.trim());

  await say('Which Node?');
  await see('Node 26.');
  await page.getByText('1 search').first().click();
  await page.getByText('1 search').nth(1).click();
  await see('Node.js blog: https://nodejs.org/en/blog');
  await say('And next?');
  await see('Overloaded. Retrying in 110 s, and for up to 10 min.');
  await look('waiting');
  await page.reload();
  await see(/Overloaded\. Retrying in \d+ s/);
});
