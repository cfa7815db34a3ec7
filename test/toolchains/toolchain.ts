// The steps that every toolchain's project goes through, in the real sandbox and outside it.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { launch } from '../support/command.js';
import { git, makeFolder, makeRepository } from '../support/folders.js';
import { requireProgram } from '../support/programs.js';
import { sandboxedProject } from '../support/sandboxed.js';

export interface Toolchain {
  name: string;
  /** Commands that succeed if the toolchain is installed. */
  needs: string[];
  files: Record<string, string>;
  /** Installs the dependencies and runs the test, which prints `PASSED`. */
  command: string;
  /** The same from the user's cache alone. Left out if the toolchain cannot work offline. */
  offline?: string;
  /** It keeps dependencies in the project, so the user's cache fills only on a clean install. */
  installsInProject?: boolean;
  /** False if it downloads nothing. */
  hasRegistry?: boolean;
}

const REGISTRIES = '--allow-host registries';

/** A user with an empty home, who runs commands themselves and through the agent. */
export function newDeveloper(context, needs: string[]) {
  const [home, tenonHome] = [makeFolder(), makeFolder()];
  // Go makes its cache read-only, which would stop an ordinary user from removing it.
  onTestFinished(() => void execFileSync('chmod', ['-R', 'u+rwX', home, tenonHome]));
  const env = { ...process.env, ...machineVariables(), HOME: home };
  for (const probe of needs) requireProgram(context, ...probe.split(' '));
  return {
    home,
    async run(cwd, command) {
      // Java takes the home from the user database. In the sandbox, Tenon has to see to that itself.
      const JAVA_TOOL_OPTIONS = `-Duser.home=${home} -Djava.io.tmpdir=${env.TMPDIR}`;
      const options = { cwd, env: { ...env, JAVA_TOOL_OPTIONS } };
      const { code, stdout, stderr } = await launch(['bash', '-c', command], options).done;
      expect(code, `Outside the sandbox: ${command}\n${stdout}${stderr}`).toBe(0);
      return stdout;
    },
    /** The agent in a project. The user allows the registries if `online`, and never anything else. */
    async agentIn(root, { online }) {
      const asked = [];
      const approve = async ({ allowedBy, subject }) => {
        asked.push(allowedBy ?? subject);
        return { decision: online && allowedBy === REGISTRIES ? 'allow' : 'deny' };
      };
      const project = await sandboxedProject(context, { root, env, home: tenonHome, approve });
      const run = async (command) => {
        const { text, display } = await project.run(command, { timeout_s: 300 });
        expect(display?.exitCode, `In the sandbox: ${command}\n${text}`).toBe(0);
        return text;
      };
      return { asked, run };
    },
  };
}

export function testToolchains(toolchains: Toolchain[]) {
  const rows = toolchains.map((toolchain) => [toolchain.name, toolchain] as const);
  test.for(rows)('%s works in the sandbox and outside it', async ([, toolchain], context) => {
    const { needs, files, command, offline, installsInProject, hasRegistry = true } = toolchain;
    const user = newDeveloper(context, needs);
    const root = makeRepository(files);

    const agent = await user.agentIn(root, { online: true });
    expect(await agent.run(command)).toContain('PASSED');
    expect(agent.asked).toEqual(hasRegistry ? [REGISTRIES] : []);
    expect(readdirSync(user.home)).toEqual([]);

    expect(await user.run(root, command)).toContain('PASSED');
    if (!offline) return;

    if (installsInProject) await user.run(root, `git clean -dfqX && ${command}`);
    const second = await user.agentIn(cloneWithLockfile(root), { online: false });
    expect(await second.run(offline)).toContain('PASSED');
    expect(second.asked).toEqual([]);
  });
}

function cloneWithLockfile(root) {
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--allow-empty', '--message=Lock the dependencies');
  const clone = makeFolder();
  git(root, 'clone', '--quiet', '.', clone);
  return clone;
}

/** What vitest.config.ts saved before setup.ts emptied the environment. */
function machineVariables() {
  const saved = JSON.parse(process.env.TENON_TEST_TOOLCHAIN_ENV);
  // These tools bring their own certificates, and ignore the usual variable.
  const names = saved.SSL_CERT_FILE ? ['PIP_CERT', 'REQUESTS_CA_BUNDLE', 'CARGO_HTTP_CAINFO'] : [];
  const certificates = names.map((name) => [name, saved.SSL_CERT_FILE]);
  // Version managers keep their toolchains in the real home.
  const managers = Object.entries({ RUSTUP_HOME: '.rustup', PYENV_ROOT: '.pyenv' })
    .map(([name, folder]) => [name, join(userInfo().homedir, folder)])
    .filter(([, path]) => existsSync(path));
  return { ...Object.fromEntries([...certificates, ...managers]), ...saved };
}
