// The web app with a thread of 2,000 steps and a diff of 300 files, and the size of its first load.
// Usage: node bench/web.mjs. It needs a build, the sandbox and Chromium.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServer } from 'tenon/server';
import { scriptedModel } from 'tenon/testing';
import { launchChromium } from '../test/support/chromium.mjs';

const [STEPS, FILES] = [2_000, 300];
const MAKE_FILES = `for n in $(seq ${FILES}); do seq -f "export const value%g = compute($n, 'text');" 60 > file$n.js; done`;

const folder = mkdtempSync(join(tmpdir(), 'tenon-web-'));
const source = join(folder, 'source');
mkdirSync(source);
const git = (...args) =>
  execFileSync('git', ['-c', 'user.name=B', '-c', 'user.email=b@example.com', ...args], {
    cwd: source,
    env: { PATH: process.env.PATH, HOME: folder },
  });
git('init', '--quiet');
git('commit', '--quiet', '--allow-empty', '-m', 'Start');

function reply(_request, n) {
  if (n === 0) return { calls: [{ name: 'run_command', input: { command: MAKE_FILES } }] };
  if (n > STEPS / 10) return 'That was all.';
  const read = (k) => ({
    name: 'read_file',
    input: { path: `file${((10 * n + k) % FILES) + 1}.js`, offset: (n % 50) + 1, limit: 10 },
  });
  return {
    text: `Looking at **part ${n}**, in \`src\`.`,
    calls: Array.from({ length: 10 }, (_it, k) => read(k)),
  };
}

const server = await startServer({
  port: 0,
  home: join(folder, 'home'),
  model: scriptedModel(reply, { contextWindow: 1e8 }),
  log() {},
});
const browser = await launchChromium();
try {
  await server.addRepo('bench', { name: 'big', url: source });
  const page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  await page.route('**/messages', (route) =>
    route.continue(
      route.request().method() === 'POST'
        ? { postData: { ...route.request().postDataJSON(), options: { maxSteps: 1_000 } } }
        : {},
    ),
  );
  await page.addInitScript(() => {
    window.tasks = [];
    new PerformanceObserver((list) =>
      window.tasks.push(...list.getEntries().map((it) => it.duration)),
    ).observe({ type: 'longtask' });
  });
  const editor = page.getByRole('textbox', { name: 'Message' });
  async function measure(name, work) {
    await page.evaluate(() => window.tasks?.splice(0));
    const began = performance.now();
    const more = (await work()) ?? '';
    const ms = Math.round(performance.now() - began);
    const longest = await page.evaluate(() => Math.max(0, ...window.tasks));
    console.log(`${name}: ${ms} ms; longest freeze ${longest || 'under 50'} ms${more}`);
  }
  /** From each key to the frame after it. */
  async function type() {
    await editor.evaluate((it) => {
      window.keys = [];
      it.onkeydown = ({ timeStamp }) =>
        void requestAnimationFrame(() =>
          setTimeout(() => window.keys.push(performance.now() - timeStamp)),
        );
    });
    await editor.pressSequentially('The quick brown fox jumps over the lazy dog', { delay: 50 });
    const keys = (await page.evaluate(() => window.keys)).sort((a, b) => a - b).map(Math.round);
    return `; a key shows in ${keys[keys.length >> 1]} ms, at worst ${keys.at(-1)}`;
  }

  await page.goto(server.linkFor(await server.createToken({ org: 'bench', user: 'bench' })));
  await page.getByLabel('Base branch', { exact: true }).waitFor();
  const scripts = await page.evaluate(() =>
    performance
      .getEntriesByType('resource')
      .filter(({ name }) => name.endsWith('.js'))
      .map((it) => it.encodedBodySize),
  );
  console.log(
    `First load: ${Math.round(scripts.reduce((a, b) => a + b) / 1e3)} KB of compressed script`,
  );
  await editor.fill('Go');
  await editor.press('Enter');
  await page.getByText('Looking at').first().waitFor();
  await measure(
    `Watching ${STEPS} steps arrive`,
    async () =>
      (await Promise.all([type(), page.locator('.ending').waitFor({ timeout: 600_000 })]))[0],
  );
  await page.getByText('That was all.').waitFor();
  await measure('Reloading that thread', () =>
    page.reload().then(() => page.locator('.ending').waitFor()),
  );
  await measure(`Opening the diff of ${FILES} files`, () =>
    page
      .locator('#panel-button')
      .click()
      .then(() => page.locator('.panel .diff').first().waitFor()),
  );
  await measure('Scrolling through 30 screens of it', () =>
    page.locator('.panel .scroll').evaluate(async (it) => {
      for (let n = 0; n < 120; n++)
        await new Promise((resolve) => requestAnimationFrame(() => resolve(it.scrollBy(0, 200))));
    }),
  );
  await measure('Typing beside both', type);
} finally {
  await browser.close();
  await server.close();
  rmSync(folder, { recursive: true, force: true });
}
