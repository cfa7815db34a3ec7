import { expect, test } from 'vitest';
import { openApp, openPage } from '../support/browser.js';
import { openServer } from '../support/server.js';

test('an admin sets up repositories, environments, members, tokens and limits', async (context) => {
  const { page, button, link, field, see, look, client, server } = await openApp(context, []);
  const fill = async (values) => {
    for (const [label, value] of Object.entries(values)) await field(label).fill(value);
  };
  const save = async (name = 'Save') => {
    await button(name, page.getByRole('dialog')).click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  };
  await link('Settings').click();
  await button('Add repository').click();
  await fill({ Name: 'shop', Address: '/etc', 'Forge token': 'forge-token' });
  await button('Save').click();
  await see('Give an http(s) address');
  await look('repository form');
  await fill({ Address: 'https://forge.test/acme/shop' });
  await save();
  await see('https://forge.test/acme/shop · has a token');
  await look('repositories');

  await link('Environments').click();
  await see('There is no environment yet.');
  await look('no environments');
  await button('Add environment').click();
  await field('shop').check();
  for (const noun of ['setup command', 'service', 'variable', 'secret'])
    await button(`Add ${noun}`).click();
  await fill({
    Name: 'dev',
    'Setup command 1 text': 'npm ci',
    'Service 1 command': 'npm start',
    'Service 1 ready check': '4000',
    'Variable 1 name': 'MODE',
    'Variable 1 value': 'test',
    'Secret 1 name': 'KEY',
    'Secret 1 value': 'a-long-secret',
  });
  await look('environment form');
  await save();
  await button('Edit dev').click();
  expect(await field('Secret 1 value').inputValue()).toBe('');
  await fill({ 'Hosts that commands may reach': 'registries, api.example.com' });
  await save();
  expect((await client.request('listEnvironments')).environments).toEqual([
    {
      name: 'dev',
      repos: ['shop'],
      setup: ['npm ci'],
      services: [{ command: 'npm start', ready: '4000' }],
      variables: { MODE: 'test' },
      secrets: ['KEY'],
      hosts: ['registries', 'api.example.com'],
    },
  ]);

  await link('Members').click();
  await button('Add member').click();
  await fill({ Name: 'bob' });
  await button('Save').click();
  const token = await page.locator('.token code').textContent();
  await look('new token');
  await save('Done');

  const bob = await openPage(context);
  await bob.page.goto(`${server.url}/settings/members`);
  await bob.field('Token').fill('wrong');
  await bob.button('Sign in').click();
  await bob.see('This token is unknown');
  await bob.look('sign in');
  await bob.field('Token').fill(` ${token} `);
  await bob.field('Token').press('Enter');
  await bob.see('Only an admin can change them.');
  expect(await bob.button('Add member').count()).toBe(0);
  await button('Remove bob').click();
  await save('Remove');
  await bob.see('Sign in to Tenon');

  await link('Tokens').click();
  await button('Add token').click();
  await fill({ 'What it is for': 'Laptop' });
  await button('Create').click();
  await save('Done');
  await look('tokens');
  await button('Revoke Laptop').click();
  await save('Revoke');
  expect((await client.request('listTokens')).tokens).toHaveLength(1);

  await link('Limits').click();
  await fill({ 'Runs at once': '3' });
  await button('Save').click();
  await see('Saved');
  await look('limits');
  expect((await client.request('me')).org.maxRuns).toBe(3);
});

test('neither half of a session is worth anything alone, and a link for one use works once', async (context) => {
  const { url, signIn, linkFor } = await openServer([]);
  const { token } = await signIn();
  const { page, see, button } = await openPage(context);
  const link = linkFor(token, { isOnce: true });
  await page.goto(link);
  await see('What should we work on?');
  const [cookie] = await page.context().cookies();
  const key = await page.evaluate(() => localStorage.getItem('tenon-session'));
  expect([page.url(), cookie.httpOnly, cookie.sameSite]).toEqual([`${url}/`, true, 'Strict']);
  const halves = [{ cookie: `${cookie.name}=${cookie.value}` }, { 'x-tenon-session': key }];
  const statusWith = async (headers) => (await fetch(`${url}/v1/me`, { headers })).status;
  expect(await Promise.all([...halves, { ...halves[0], ...halves[1] }].map(statusWith))).toEqual([
    401, 401, 200,
  ]);
  expect(
    (await fetch(`${url}/session`, { method: 'POST', body: JSON.stringify({ token }) })).status,
  ).toBe(403);
  expect((await fetch(url)).headers.get('content-security-policy')).toContain(
    "frame-ancestors 'none'",
  );

  await Promise.all([page.waitForEvent('load'), button('Sign out').click()]);
  expect(await page.context().cookies()).toEqual([]);
  await page.goto('about:blank');
  await page.goto(link);
  await see('That link no longer works');
});
