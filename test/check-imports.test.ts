import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLONE } from './support/command.js';
import { makeFolder } from './support/folders.js';

test('the check of imports names each one that points the wrong way', () => {
  const source = makeFolder({
    'core/a.ts': "import type { B } from '../store/b.js';\nimport 'node:fs';",
    'store/b.ts': "import { a } from '../core/a.js';\nawait import('../cli/c.js');",
  });
  const script = join(CLONE, 'scripts/check-imports.mjs');
  const { status, stdout } = spawnSync(process.execPath, [script, source], { encoding: 'utf8' });
  expect(status).toBe(1);
  expect(stdout.trim().split('\n').sort()).toEqual([
    'core/a.ts: core may not import ../store/b.js',
    'core/a.ts: core may not import node:fs',
    'store/b.ts: store may not import ../cli/c.js',
  ]);
});
