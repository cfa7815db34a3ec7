// A real PostgreSQL, and machines that share nothing else.
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { startPostgres } from '../test/support/postgres.mjs';

const fileAt = (path) => fileURLToPath(new URL(path, import.meta.url));

export async function openRig(options) {
  const folder = mkdtempSync(join(tmpdir(), 'tenon-cluster-'));
  const postgres = await startPostgres(options);
  const databaseUrl = await postgres.newDatabase();
  const plain = { PATH: process.env.PATH, HOME: folder };
  const env = { ...plain, TENON_DATABASE_URL: databaseUrl, TENON_SECRET_KEY: 'k'.repeat(32) };
  const children = [];
  const run = async (program, args, more) =>
    (
      await promisify(execFile)(program, args, { cwd: folder, env: plain, maxBuffer: 1e8, ...more })
    ).stdout.trim();
  return {
    ...{ folder, postgres, databaseUrl, run },
    tenon: (args, more = { env }) =>
      run(process.execPath, [fileAt('../dist/cli.cjs'), ...args], more),
    async machine(given) {
      const all = { databaseUrl, home: mkdtempSync(join(folder, 'home-')), ...given };
      const child = fork(fileAt('machine.mjs'), [JSON.stringify(all)], { env });
      children.push(child);
      const [{ url }] = await once(child, 'message');
      const usage = async () => child.send('usage') && (await once(child, 'message'))[0];
      return { url, child, home: all.home, usage };
    },
    async close() {
      for (const child of children) child.kill('SIGKILL');
      await postgres.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}
