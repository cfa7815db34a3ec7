import { expect, test } from 'vitest';
import { openApp } from '../support/browser.js';
import { call } from '../support/runs.js';

test('a question outlasts a reload, and takes a choice or typed text', async (context) => {
  const ask = (question) => call('ask_user', { question, choices: ['SQLite', 'Postgres'] });
  const script = [ask('Which database?'), ask('And for tests?'), 'Noted.'];
  const { page, say, see, look, button, field, server } = await openApp(context, script);
  await say('Add storage');
  await button('Postgres').waitFor();
  await page.reload();
  await button('Postgres').waitFor();
  await look('question');
  await button('Postgres').click();
  await page.getByRole('heading', { name: 'And for tests?' }).waitFor();
  await field('Your answer').fill('In memory');
  await button('Answer').click();
  await see('Noted.');
  await look('answered');
  expect(JSON.stringify(server.model.requests.at(-1).messages)).toMatch(
    /answered: Postgres.*answered: In memory/,
  );
});
