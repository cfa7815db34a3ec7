import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'google-chrome'].map((name) => join(folder, name)))
  .find(existsSync);

/** No name but loopback's resolves in it, and `rebound.test` leads there too. */
export const launchChromium = () =>
  chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
