// Tenon reads provider keys from the environment, so every test file starts from a blank one.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

const KEPT = /^(PATH|NODE_ENV|VITEST.*|TENON_TEST_.*)$/;
const scratch = realpathSync(mkdtempSync(join(process.env.TENON_TEST_TMP ?? tmpdir(), 'tenon-')));

// Only npm gets these, in the tests that install the package, so that it reaches its registry.
const FOR_NPM = /^(HOME|npm_config_(registry|userconfig|cache)|NODE_EXTRA_CA_CERTS|\w+_proxy)$/i;
const forNpm = Object.entries(process.env).filter(([name]) => FOR_NPM.test(name));

process.env.TENON_TEST_NPM_ENV ??= JSON.stringify(Object.fromEntries(forNpm));
process.env.TENON_TEST_TMP ??= tmpdir();
for (const name of Object.keys(process.env)) {
  if (!KEPT.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  HOME: mkdtempSync(join(scratch, 'home-')),
  TMPDIR: scratch,
  LANG: 'C.UTF-8',
  GIT_CONFIG_NOSYSTEM: '1',
});

fc.configureGlobal({ seed: Number(process.env.TENON_TEST_SEED ?? 1) });

afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
