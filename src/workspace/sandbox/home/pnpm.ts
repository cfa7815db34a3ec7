// pnpm records its store's path in node_modules, and refuses to work with another. In a sandbox it
// can make no hard link to the store and would choose another, so it is told which one to use.
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const IS_MAC = process.platform === 'darwin';

interface PnpmUser {
  home: string;
  env: NodeJS.ProcessEnv;
  /** The first folder is the project. */
  writable: readonly string[];
}

/** The store that pnpm uses outside the sandbox, and settings files that name that store. */
export function pnpmSettings(
  { home, env, writable: [project = home] }: PnpmUser,
  copies: Readonly<Record<string, string>>,
): { store: string; files: Record<string, string> } {
  const data = env.XDG_DATA_HOME || join(home, IS_MAC ? 'Library' : '.local/share');
  const usual = join(env.PNPM_HOME || join(data, 'pnpm'), 'store');
  const store = deviceOf(project) === deviceOf(home) ? usual : storeOnDeviceOf(project);
  const settings = env.XDG_CONFIG_HOME || join(home, IS_MAC ? 'Library/Preferences' : '.config');
  // Version 11 reads the second file, and earlier ones the first.
  const lines = { rc: `store-dir=${store}`, 'config.yaml': `storeDir: ${JSON.stringify(store)}` };
  const isNamed = Object.values(copies).some((text) => /^store-?dir\b/im.test(text));
  const files = Object.entries(isNamed ? {} : lines).map(([name, line]) => {
    const path = join(settings, 'pnpm', name);
    return [path, `${copies[path] ?? ''}\n${line}\n`];
  });
  return { store, files: Object.fromEntries(files) };
}

/** Beside the highest folder of that file system which the user owns. */
function storeOnDeviceOf(project: string): string {
  let top = project;
  const isUsable = (folder: string) =>
    deviceOf(folder) === deviceOf(project) && statSync(folder).uid === process.geteuid?.();
  while (top !== '/' && isUsable(dirname(top))) top = dirname(top);
  return join(top, '.pnpm-store');
}

function deviceOf(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.dev;
}
