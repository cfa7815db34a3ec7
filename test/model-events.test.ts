// What people see of a provider's waits and of its own searches, through the built command.
import { expect, test } from 'vitest';
import { openChat } from './support/chat.js';
import { newUserWithModel } from './support/command.js';

const overloaded = (seconds) => ({
  status: 529,
  error: 'Overloaded',
  headers: { 'retry-after': String(seconds) },
});
const search = {
  query: 'node release',
  sources: [{ url: 'https://www.nodejs.org/en/blog', title: 'Node.js blog' }],
};

test('plain output shows a wait and a search, and the answer only once', async () => {
  const { tenon } = await newUserWithModel([overloaded(0.6), { search, text: 'Node 26.' }]);
  const { code, stdout, stderr } = await tenon('Which Node?');

  expect({ code, stdout }).toEqual({ code: 0, stdout: 'Node 26.\n' });
  expect(stderr).toContain('HTTP 529, Overloaded. Retrying in 1 s, and for up to 10 min.');
  expect(stderr).toContain('web_search node release  nodejs.org');
  expect(stderr).not.toContain('Node 26.');
});

test('the terminal shows a search, counts a wait down, and Esc ends it', async (context) => {
  const script = [{ search, text: 'Node 26.' }, overloaded(90)];
  const { enter, press, shows } = await openChat(context, script);
  await enter('Which Node?');
  await shows(/Node 26\..*Search the web node release +nodejs\.org/s);
  await enter('And next?');
  await shows(/Overloaded\. Retrying in 90 s.*Retrying in [1-8]\d s/s);
  press('Escape');
  await shows('The run was stopped.');
});
