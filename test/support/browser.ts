import { join } from 'node:path';
import axe from 'axe-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { executablePath, launchChromium } from './chromium.mjs';
import { openHosted } from './hosting.js';

const DESKTOP = { width: 1360, height: 860 };
export const PHONE = { width: 390, height: 780 };

let browser = null;
afterAll(async () => (await browser)?.close());

/** A page in a new profile. The test fails if it throws, breaks its policy, or asks another host for anything. */
export async function openPage(context) {
  if (!executablePath && process.env.TENON_TEST_NO_SKIPS)
    throw new Error('Chromium is not installed.');
  if (!executablePath) context.skip('Chromium is not installed.');
  browser ??= launchChromium();
  const profile = await (await browser).newContext({
    viewport: DESKTOP,
    reducedMotion: 'reduce',
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  const page = await profile.newPage();
  const faults = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on(
    'console',
    (it) => it.text().includes('Content Security Policy') && faults.push(it.text()),
  );
  page.on(
    'request',
    (it) => /^(data:|http:..(127.0.0.1|rebound.test):)/.test(it.url()) || faults.push(it.url()),
  );
  onTestFinished(async ({ task }) => {
    if (task.result.state === 'fail') await shoot(page, `failed ${task.name.slice(0, 30)}`);
    await profile.close();
    expect(faults).toEqual([]);
  });
  const role =
    (name) =>
    (label, within = page) =>
      within.getByRole(name, { name: label, exact: typeof label === 'string' });
  const editor = role('textbox')('Message');
  return {
    page,
    editor,
    button: role('button'),
    link: role('link'),
    field: (label) => page.getByLabel(label, { exact: true }),
    see: (text, within = page) => within.getByText(text).first().waitFor(),
    async say(text) {
      await editor.fill(text);
      await page.locator('[aria-label=Send]:enabled').waitFor();
      await editor.press('Enter');
    },
    /** Checks this state for accessibility and overflow, in both themes and at phone width. */
    async look(name) {
      const size = page.viewportSize();
      await page.evaluate(`window.axe || (() => {${axe.source}})()`);
      for (const [view, colorScheme, viewport] of [
        ['dark', 'dark', size],
        ['phone', 'light', PHONE],
        ['light', 'light', size],
      ]) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize(viewport);
        await shoot(page, `${name} ${view}`);
        const { violations } = await page.evaluate(() =>
          window.axe.run({ resultTypes: ['violations'], preload: false }),
        );
        expect
          .soft(
            violations.map(
              ({ id, nodes }) => `${name} ${view}: ${id} ${nodes[0].html.slice(0, 120)}`,
            ),
          )
          .toEqual([]);
        expect
          .soft(await page.evaluate(() => document.documentElement.scrollWidth))
          .toBe(viewport.width);
      }
    },
  };
}

async function shoot(page, name) {
  const folder = process.env.TENON_TEST_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name.replace(/\W+/g, '-')}.png`) });
}

/** The app of a server that has the repository `app`, signed in as its admin. */
export async function openApp(context, script, options) {
  const [tab, hosted] = [await openPage(context), await openHosted(context, script, options)];
  await tab.page.goto(hosted.server.linkFor(hosted.token));
  await tab.field('Base branch').waitFor();
  return { ...hosted, ...tab };
}
