import { expect, test } from 'vitest';
import { executablePath } from '../support/chromium.mjs';
import { makeRepository } from '../support/folders.js';
import { newDeveloper, testToolchains } from './toolchain.js';

const CHECK = `import isNumber from 'is-number';
if (isNumber('4')) console.log('PASSED');
`;

// A real page on the sandbox's own loopback. No other name resolves.
const BROWSER_CHECK = `import { once } from 'node:events';
import { createServer } from 'node:http';
import { chromium } from 'playwright-core';

const html = '<!doctype html><button onclick="this.textContent = \\'PASSED\\'">Run</button>';
const server = createServer((request, response) => response.end(html)).listen(0, '127.0.0.1');
await once(server, 'listening');
const browser = await chromium.launch({
  executablePath: ${JSON.stringify(executablePath)},
  args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
const page = await browser.newPage();
await page.goto('http://127.0.0.1:' + server.address().port);
await page.click('button');
console.log(await page.textContent('button'));
await browser.close();
server.close();
`;

const project = (script, dependencies, sources) => ({
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({
    name: 'tiny',
    private: true,
    type: 'module',
    scripts: { test: script },
    dependencies,
  }),
  ...sources,
});
const plain = project('node check.js', { 'is-number': '7.0.0' }, { 'check.js': CHECK });

// For root, Yarn 1 would ignore the test's home and use a cache in /usr/local/share.
const YARN = process.getuid() === 0 ? 'XDG_CACHE_HOME=~/.cache yarn' : 'yarn';

testToolchains([
  {
    name: 'npm with tsx',
    needs: ['npm --version'],
    files: project('tsx check.ts', { 'is-number': '7.0.0', tsx: '4.23.18' }, { 'check.ts': CHECK }),
    command: 'npm install && npm test',
    offline: 'npm ci --offline && npm test',
    installsInProject: true,
  },
  {
    name: 'pnpm',
    needs: ['pnpm --version'],
    files: plain,
    command: 'pnpm install && pnpm test',
    offline: 'pnpm install --offline && pnpm test',
    installsInProject: true,
  },
  {
    name: 'yarn',
    needs: ['yarn --version'],
    files: plain,
    command: `${YARN} install && ${YARN} test`,
    offline: `${YARN} install --offline && ${YARN} --offline test`,
    installsInProject: true,
  },
  {
    name: 'bun',
    needs: ['bun --version'],
    files: plain,
    command: 'bun install && bun check.js',
    offline: 'bun install --frozen-lockfile && bun check.js',
    installsInProject: true,
  },
  {
    name: 'a browser test',
    needs: ['npm --version', `${executablePath ?? 'chromium'} --version`],
    files: project('node check.js', { 'playwright-core': '1.66.1' }, { 'check.js': BROWSER_CHECK }),
    command: 'npm install && npm test',
    offline: 'npm ci --offline && npm test',
    installsInProject: true,
  },
]);

test.for([
  ['user', 'agent'],
  ['agent', 'user'],
])('`pnpm add` works for the %s, then the %s, then the first again', async (order, context) => {
  const user = newDeveloper(context, ['pnpm --version']);
  const root = makeRepository(plain);
  const agent = await user.agentIn(root, { online: true });
  const runAs = { user: (command) => user.run(root, command), agent: agent.run };
  const [first, second] = order.map((who) => runAs[who]);

  await first('pnpm add ms@2.1.3');
  await second('pnpm add isarray@2.0.5');
  await first('pnpm add wrappy@1.0.2');

  const loadAll = 'node -r ms -r isarray -r wrappy check.js';
  for (const run of [first, second]) expect(await run(loadAll)).toContain('PASSED');
  expect(agent.asked).toHaveLength(1);
});
