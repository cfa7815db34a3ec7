import { messageOf } from '../../core/errors.js';
import { isInside, realPath, userHome } from '../paths.js';
import { findPythons } from './find-python.js';
import type { Snippet } from './snippet.js';

/** Defines `require` and the like as globals, so the snippet keeps its line numbers and may shadow them. */
const PRELOAD = `
const local = require('node:module').createRequire(process.cwd() + '/');
local.main = module;
Object.assign(globalThis, { require: local, module, exports, __dirname: process.cwd() });
`;

/** How to start a snippet. */
export interface Launch {
  /** To put in the folder above the working folder. */
  files: Record<string, string>;
  /** Interpreters, of which the first that works in the sandbox is used. */
  programs: string[];
  args: string[];
  /** What the interpreters need to see, beyond the system's folders. */
  readable: string[];
}

export interface LaunchOptions {
  /** The project. */
  root: string;
  env: NodeJS.ProcessEnv;
}

export async function launchFor(
  { language, code }: Snippet,
  options: LaunchOptions,
): Promise<Launch> {
  if (language === 'python') return pythonLaunch(code, options);
  const source = language === 'typescript' ? await stripTypes(code) : code;
  return {
    files: { 'snippet.mjs': source, 'preload.cjs': PRELOAD },
    programs: [process.execPath],
    args: ['--require', '../preload.cjs', '../snippet.mjs'],
    readable: [],
  };
}

function pythonLaunch(code: string, { root, env }: LaunchOptions): Launch {
  const home = realPath('/', userHome(env));
  // A project that is the whole home, or the whole machine, does not own what is installed there.
  const isProjects = (path: string) => isInside(root, path) && !isInside(root, home);
  const pythons = findPythons(env.PATH ?? '', home).filter(
    ({ program, libraries }) => ![program, ...libraries].some(isProjects),
  );
  if (pythons.length === 0) {
    throw new Error(
      'Python 3 is not installed, or not on the PATH outside the project. Use javascript, or ' +
        'ask the user to install it.',
    );
  }
  return {
    files: { 'snippet.py': code },
    programs: pythons.map(({ program }) => program),
    args: ['-u', '-X', 'utf8', '../snippet.py'],
    readable: pythons.flatMap(({ program, libraries }) => [program, ...libraries]),
  };
}

async function stripTypes(code: string): Promise<string> {
  const { transform } = await import('sucrase');
  try {
    return transform(code, { transforms: ['typescript'], disableESTransforms: true }).code;
  } catch (error) {
    throw new Error(`The TypeScript has a syntax error: ${messageOf(error)}`);
  }
}
