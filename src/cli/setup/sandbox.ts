import { spawnSync } from 'node:child_process';
import type { SandboxState } from '../../core/project-controls.js';
import { openProject, withoutKeys } from '../../threads/open-project.js';
import type { Place } from '../../workspace/paths.js';
import { findProgram, trustedPath } from '../../workspace/trusted-path.js';
import { confirm, printStatus } from '../prompts.js';

const INSTALLERS = [
  ['apt-get', 'install'],
  ['dnf', 'install'],
  ['pacman', '-S'],
  ['zypper', 'install'],
  ['apk', 'add'],
] as const;

/** Tests the sandbox, and offers to install bubblewrap if it is missing. */
export async function setUpSandbox({ root, cwd }: Place): Promise<void> {
  let sandbox = await trySandbox(cwd);
  const PATH = trustedPath(process.env.PATH, [root]);
  const [program, ...args] = sandbox.state === 'on' ? [] : installCommand(PATH);
  const question = `The sandbox needs an install. Run \`${[program, ...args].join(' ')}\` now?`;
  if (program && (await confirm(question, false))) {
    spawnSync(program, args, {
      stdio: 'inherit',
      cwd: '/',
      env: { ...withoutKeys(process.env), PATH },
    });
    sandbox = await trySandbox(cwd);
  }
  if (sandbox.state === 'unavailable') printStatus('warn', sandbox.reason);
  else printStatus('success', 'The sandbox works.');
}

async function trySandbox(cwd: string): Promise<SandboxState> {
  const project = openProject({ cwd });
  const failed = (error: Error): SandboxState => ({ state: 'unavailable', reason: error.message });
  return project
    .sandboxState()
    .catch(failed)
    .finally(() => project.close());
}

/**
 * The command that installs bubblewrap. Empty if none is needed or no known package manager exists.
 */
function installCommand(path: string): string[] {
  const installer = INSTALLERS.find(([program]) => findProgram(program, path));
  if (process.platform !== 'linux' || findProgram('bwrap', path) || !installer) return [];
  const asRoot = process.getuid?.() === 0 ? [] : ['sudo'];
  return [...asRoot, ...installer, 'bubblewrap'];
}
