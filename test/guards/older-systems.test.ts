// The sandbox keeps its promises with an old bubblewrap, and where no overlay can be mounted.
import { delimiter } from 'node:path';
import { expect } from 'vitest';
import { findProgram } from '../../src/workspace/trusted-path.js';
import { makeFolder } from '../support/folders.js';
import { requireSandbox } from '../support/sandbox.js';
import { existing, onLinux, sandboxedProject, textAt, writeProgram } from '../support/sandboxed.js';

/** Bubblewrap before 0.10 lacks these options. */
const OLD = '--overlay*';
/** This bubblewrap also cannot use what `unshare` has mounted, so no overlay works. */
const NO_OVERLAYS = '--overlay*|*/merged';

const inHome = {
  '.cargo/registry/crate': 'CACHED\n',
  '.rustup/toolchain': 'INSTALLED\n',
  'Documents/tax.txt': 'PRIVATE',
};

/** A project whose bubblewrap fails on any argument that fits `pattern`. */
async function withBubblewrapRefusing(context, pattern) {
  await requireSandbox(context);
  const folder = makeFolder();
  writeProgram(
    folder,
    'bwrap',
    `for word; do
      case $word in ${pattern}) echo "bwrap: Unknown option $word" >&2; exit 1;; esac
    done
    exec ${findProgram('bwrap', process.env.PATH)} "$@"`,
  );
  const env = { PATH: [folder, process.env.PATH].join(delimiter) };
  return sandboxedProject(context, { env, inHome, files: { a: 'A\n' } });
}

onLinux.for([OLD, NO_OVERLAYS])(
  'without %s, the home is still private',
  async (pattern, context) => {
    const { run, call, userHome, asked } = await withBubblewrapRefusing(context, pattern);
    const made = ['new', '.cargo/registry/new'];
    const { text } = await run(`cd; cat .rustup/toolchain && touch ${made.join(' ')}`);
    expect(text).toBe('INSTALLED\nExit code 0.');
    expect((await call('read_file', { path: '~/.rustup/toolchain' })).text).toContain('INSTALLED');
    const tried = await run('cd; echo no > .rustup/toolchain; cat Documents/tax.txt');
    expect(tried.text).not.toContain('PRIVATE');
    expect(textAt(userHome, '.rustup/toolchain')).toBe('INSTALLED\n');
    expect([existing(userHome, made), asked]).toEqual([[], []]);
  },
);

onLinux("an old bubblewrap shows the user's caches, and lets Plan write", async (context) => {
  const { run, runInPlan, read } = await withBubblewrapRefusing(context, OLD);
  expect((await run('cat ~/.cargo/registry/crate; id -u')).text).toBe(
    `CACHED\n${process.geteuid()}\nExit code 0.`,
  );
  expect((await runInPlan('echo B >> a && cat a')).text).toBe('A\nB\nExit code 0.');
  expect(read('a')).toBe('A\n');
});

onLinux('with no overlay a cache starts empty, and Plan can only read', async (context) => {
  const { run, runInPlan, read } = await withBubblewrapRefusing(context, NO_OVERLAYS);
  expect((await run('ls -A ~/.cargo/registry')).text).toBe('Exit code 0.');
  const { text } = await runInPlan('cat a; echo B >> a');
  expect(text).toMatch(/^A\n.*Read-only file system.*This may be the sandbox/s);
  expect(read('a')).toBe('A\n');
});
