// In `tenon web` a thread's sandbox has its user's toolchains and caches, as their terminal's sandbox does.
import { mkdirSync } from 'node:fs';
import { credentialPaths } from '../../project/confinement/credentials.js';
import { tenonHome } from '../../system/tenon-home.js';
import { realPath, userHome } from '../../workspace/paths.js';
import { findTools } from '../../workspace/sandbox/home/find-tools.js';
import { INSTALLED_AT, MOVED_BY } from '../../workspace/sandbox/home/tool-places.js';
import type { Personal } from '../personal.js';
import type { HostedSandboxOptions } from './sandbox/hosted-sandbox.js';

type Terms = Pick<HostedSandboxOptions, 'readOnly' | 'hidden' | 'home' | 'variables'>;

/** `layer` keeps what the thread writes to the home. Added folders can only be read from a branch. */
export function withPersonalHome<T extends Terms>(
  terms: T,
  { root, path, rules }: Pick<Personal, 'root' | 'path' | 'rules'>,
  layer: string,
): T {
  const env: NodeJS.ProcessEnv = { ...process.env, PATH: path };
  const home = realPath('/', userHome(env));
  const forbidden = [realPath('/', tenonHome()), ...credentialPaths(env)];
  const { readOnly, hidden, ...own } = findTools({ home, env, writable: [root], forbidden });
  if (own.folders.length === 0) return terms;
  mkdirSync(layer, { recursive: true, mode: 0o700 });
  const named = [...Object.keys(MOVED_BY), ...INSTALLED_AT].flatMap((name) =>
    env[name] ? [[name, env[name]]] : [],
  );
  const PATH = `${terms.variables.TENON_TOOLS}/bin:${path}:${terms.variables.PATH}`;
  return {
    ...terms,
    readOnly: [...terms.readOnly, ...readOnly, ...(rules.dirs ?? [])],
    hidden: [...terms.hidden, ...forbidden, ...hidden],
    home: { ...own, layer },
    variables: { ...Object.fromEntries(named), ...terms.variables, HOME: home, PATH },
  };
}
