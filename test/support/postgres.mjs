import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const NOBODY = 65_534;
const DEBIAN = '/usr/lib/postgresql';

export const postgresFolder = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((it) => join(DEBIAN, it, 'bin')) : []),
].find((it) => existsSync(join(it, 'initdb')));

export async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A real PostgreSQL on loopback. Without `isDurable` it does not wait for the disk, which only a power cut could show. */
export async function startPostgres({ isDurable = false } = {}) {
  // It refuses to run as root, and another user cannot enter the tests' own folder.
  const folder = mkdtempSync(join(process.env.TENON_TEST_TMP ?? tmpdir(), 'tenon-postgres-'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const [port, data] = [await freePort(), join(folder, 'data')];
  const run = (name, ...args) =>
    promisify(execFile)(join(postgresFolder, name), ['-D', data, ...args], {
      ...user,
      cwd: folder,
      env: { PATH: process.env.PATH },
    });
  const settings = `-p ${port} -h 127.0.0.1 -k ${folder} -c max_connections=300 -c fsync=${isDurable ? 'on' : 'off'}`;
  const start = () => run('pg_ctl', '-l', join(folder, 'log'), '-o', settings, 'start');
  await run('initdb', '--no-sync', '-U', 'tenon', '-E', 'UTF8', '--locale', 'C');
  await start();
  const urlOf = (name) => `postgres://tenon@127.0.0.1:${port}/${name}`;
  let count = 0;
  return {
    start,
    /** `immediate` is a crash. */
    stop: (mode = 'fast') => run('pg_ctl', '-m', mode, 'stop'),
    /** Gives the URL of an empty one. */
    async newDatabase() {
      const name = `db${++count}`;
      await query(urlOf('postgres'), `create database ${name}`);
      return urlOf(name);
    },
    close: () =>
      run('pg_ctl', '-m', 'immediate', 'stop').finally(() =>
        rmSync(folder, { recursive: true, force: true }),
      ),
  };
}

export async function query(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}
