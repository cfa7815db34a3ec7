import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { eventually } from './command.js';
import { freePort } from './postgres.mjs';
import { requireProgram } from './programs.js';

const NOBODY = 65_534;

/** A real Gitea on loopback, with the user `team` and a token of theirs. */
export async function startGitea(context) {
  requireProgram(context, 'gitea', '--version');
  // It refuses to run as root, and another user cannot enter the tests' own folder.
  const folder = mkdtempSync(join(process.env.TENON_TEST_TMP, 'tenon-gitea-'));
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, user.uid, user.gid);
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = join(folder, 'app.ini');
  writeFileSync(
    config,
    `[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT=${port}\nROOT_URL=${url}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n` +
      `[database]\nDB_TYPE=sqlite3\nPATH=${folder}/gitea.db\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\nENABLED=false\n[log]\nLEVEL=Error\n`,
  );
  if (user.uid) chownSync(config, user.uid, user.gid);
  const options = {
    ...user,
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, USER: 'gitea', GITEA_WORK_DIR: folder },
    encoding: 'utf8',
  };
  const gitea = (...args) => execFileSync('gitea', [...args, '--config', config], options);
  gitea('migrate');
  gitea(
    'admin',
    'user',
    'create',
    '--username',
    'team',
    '--random-password',
    '--email',
    'team@example.com',
    '--must-change-password=false',
  );
  const token = gitea(
    'admin',
    'user',
    'generate-access-token',
    '--username',
    'team',
    '--scopes',
    'write:repository,write:user',
    '--raw',
  ).trim();
  const child = spawn('gitea', ['web', '--config', config], { ...options, stdio: 'ignore' });
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await once(child, 'close');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  async function api(path, body) {
    const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
    const response = await fetch(`${url}/api/v1${path}`, {
      method: body ? 'POST' : 'GET',
      headers,
      body: JSON.stringify(body),
    });
    expect(response.ok).toBe(true);
    return response.json();
  }
  await eventually(() => api('/version'));
  return { url, token, api };
}
