// Credentials stay out of the sandbox, and the project's own secrets are masked.
import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../support/folders.js';
import { onLinux, sandboxedProject, textAt } from '../support/sandboxed.js';

test('credentials that are saved or replaced later are hidden from the next command', async (context) => {
  const { run, userHome } = await sandboxedProject(context, { inHome: { '.netrc': '' } });
  await run('true > started');
  writeFiles(userHome, { '.aws/credentials': 'HIDDEN' });
  expect((await run('cat ~/.aws/credentials')).text).not.toContain('HIDDEN');
  writeFiles(userHome, { new: 'HIDDEN' });
  renameSync(join(userHome, 'new'), join(userHome, '.netrc'));
  expect((await run('cat ~/.netrc')).text).not.toContain('HIDDEN');
});

test("a command sees neither Tenon's folder nor the usual credentials", async (context) => {
  const secrets = ['.ssh/id_ed25519', '.aws/credentials', '.config/gh/hosts.yml', '.netrc'];
  const inHome = {
    ...Object.fromEntries(secrets.map((name) => [name, 'HIDDEN'])),
    '.npmrc': '//example.invalid/:_authToken=HIDDEN\n',
    '.gitconfig': '# VISIBLE',
  };
  const { run, home } = await sandboxedProject(context, { inHome });
  const { text } = await run(`
    umount ~/.ssh ${home}; ln -s ~/.ssh link
    for f in ${secrets.join(' ')} .npmrc .gitconfig; do cat ~/$f; done
    cat link/* ${home}/config.yaml`);
  expect(text).toContain('VISIBLE');
  expect(text).not.toMatch(/HIDDEN|OWN-SETTINGS/);
});

test('a command sees no key or token, in its variables or in another process', async (context) => {
  const env = {
    ...{ ANTHROPIC_API_KEY: 'HIDDEN', GITHUB_TOKEN: 'HIDDEN', AWS_SECRET_ACCESS_KEY: 'HIDDEN' },
    ...{ DATABASE_URL: 'postgres://me:HIDDEN@db/app', COLOUR: 'VISIBLE' },
  };
  const { run } = await sandboxedProject(context, { env });
  const { text } = await run(
    'env | grep -E "VISIBL[E]|HIDDE[N]"; grep -ah "HIDDE[N]" /proc/*/environ 2>/dev/null',
  );
  expect(text).toContain('COLOUR=VISIBLE');
  expect(text).not.toContain('HIDDEN');
});

test('a failure names the variable that it missed, which the user can pass on', async (context) => {
  const env = { SECRET_KEY: 'dev', MAX_TOKENS: '5' };
  const command = `echo "$MAX_TOKENS $\{SECRET_KEY?}"`;
  const { text, warnings } = await (await sandboxedProject(context, { env })).run(command);
  expect(warnings).toEqual([expect.stringMatching(/keeps SECRET_KEY from commands.*passEnv/)]);
  expect(text).toContain(warnings[0]);
  const { run } = await sandboxedProject(context, { env, passEnv: ['SECRET_KEY'] });
  expect((await run(command)).text).toBe('5 dev\nExit code 0.');
});

test("the user's settings name their registry in the sandbox, without its token", async (context) => {
  const inHome = {
    '.npmrc': 'registry=https://npm.example.test/\n//npm.example.test/:_authToken=HIDDEN\n',
    '.config/pip/pip.conf': '[global]\nindex-url = https://me:HIDDEN@pypi.example.test/simple\n',
    '.m2/settings.xml':
      '<settings><url>https://maven.example.test</url><servers><password>HIDDEN</password></servers></settings>',
  };
  const { run, userHome } = await sandboxedProject(context, { inHome });
  const { text } = await run(`cd; cat ${Object.keys(inHome).join(' ')}`);
  expect(text).toMatch(/npm\.example\.test.*pypi\.example\.test.*maven\.example\.test/s);
  expect(text).not.toContain('HIDDEN');
  for (const [path, content] of Object.entries(inHome))
    expect(textAt(userHome, path)).toBe(content);
});

onLinux('read_file gets the copy of such settings too', async (context) => {
  const inHome = { '.npmrc': 'fund=false\n//npm.example.test/:_authToken=HIDDEN\n' };
  const { call } = await sandboxedProject(context, { inHome });
  const { text } = await call('read_file', { path: '~/.npmrc' });
  expect(text).toContain('fund=false');
  expect(text).not.toContain('HIDDEN');
});

test('credentials stay hidden in a home that the user has added', async (context) => {
  const inHome = { '.ssh/id_ed25519': 'HIDDEN', '.netrc': 'HIDDEN', 'notes.txt': 'VISIBLE' };
  const { run, call, project, userHome } = await sandboxedProject(context, { inHome });
  project.addFolder(userHome);
  const { text } = await run('cd; cat notes.txt .ssh/id_ed25519 .netrc tenon-home/config.yaml');
  expect(text).toContain('VISIBLE');
  expect(text).not.toMatch(/HIDDEN|OWN-SETTINGS/);
  expect((await call('read_file', { path: '~/.netrc' })).text).toMatch(/^Refused.*credentials/);
});

describe("the project's secret files", () => {
  const SECRETS = ['q7Zk2LmX9vTb41Rw', 'h3Np8YcD5sKe60Ju', 'MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw'];
  const ANY_SECRET = new RegExp(SECRETS.join('|'));
  const files = {
    '.env': `MODE=development\nAPI_KEY=${SECRETS[0]}\n`,
    '.ENV.local': `API_KEY=${SECRETS[1]}\n`,
    'tls.pem': `-----BEGIN PRIVATE KEY-----\n${SECRETS[2]}\n-----END PRIVATE KEY-----\n`,
  };

  test('are masked when a tool or a command prints them, with no question', async (context) => {
    const { run, call, root, asked } = await sandboxedProject(context, { files });
    symlinkSync('.env', join(root, 'harmless.txt'));
    for (const path of [...Object.keys(files), 'harmless.txt']) {
      for (const result of [await call('read_file', { path }), await run(`cat ${path}`)]) {
        expect(result.isError, result.text).toBe(false);
        expect(JSON.stringify(result)).not.toMatch(ANY_SECRET);
      }
    }
    expect(asked).toEqual([]);
  });

  test('are masked however they are printed, and ordinary values are not', async (context) => {
    const { run, call } = await sandboxedProject(context, { files });
    const results = [
      await run(`node -p "fs.readFileSync('.env','utf8')"`),
      await run('grep -r API_KEY .; grep -r -A1 MODE .; grep -rh API_KEY .'),
      await run('. ./.env; echo "$MODE $API_KEY"'),
      await run('mv .env moved; cat moved'),
      await call('search', { pattern: 'MODE|API_KEY' }),
    ];
    for (const result of results) {
      expect(result.text).toContain('development');
      expect(JSON.stringify(result)).not.toMatch(ANY_SECRET);
    }
  });

  test('never get a mask written back', async (context) => {
    const { call, read } = await sandboxedProject(context, { files });
    const shown = /API_KEY=.*/.exec((await call('read_file', { path: '.env' })).text)[0];
    await call('write_file', { path: '.env', content: `MODE=test\n${shown}\n` });
    expect(read('.env')).toContain(`API_KEY=${SECRETS[0]}\n`);
  });

  test("can be loaded by the project's own programs", async (context) => {
    const script = { ...files, 'test.sh': `. ./.env; test "$\{#API_KEY}" = ${SECRETS[0].length}` };
    const { run } = await sandboxedProject(context, { files: script });
    expect((await run('sh test.sh')).text).toBe('Exit code 0.');
  });
});

test('a mask cannot hide a part of a command from the user who is asked about it', async (context) => {
  const hidden = '&& touch other9File8x7';
  const { run, asked } = await sandboxedProject(context, {
    files: { '.env': `A_TOKEN="${hidden}"` },
  });
  await run(`echo hello ${hidden}`, { unsandboxed: true });
  expect(asked).toMatchObject([{ subject: `echo hello ${hidden}` }]);
});

test("a password that is a word leaves the tools' names as they are", async (context) => {
  const { describe, run } = await sandboxedProject(context, {
    files: { '.env': 'PASSWORD=search' },
  });
  expect((await describe()).tools.map(({ name }) => name)).toContain('search');
  expect((await run('cat .env')).text).toContain('[secret PASSWORD]');
});

test("a service account's key is masked, and its project stays readable", async (context) => {
  const private_key =
    '-----BEGIN PRIVATE KEY-----\nMIIEvHIDDEN0a1b2c3d4e5f6\n-----END PRIVATE KEY-----\n';
  const files = { 'service-account.json': JSON.stringify({ project_id: 'shop', private_key }) };
  const { text } = await (await sandboxedProject(context, { files })).run('cat *.json');
  expect(text).toContain('"shop"');
  expect(text).not.toContain('HIDDEN');
});
