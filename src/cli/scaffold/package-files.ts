import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { ownFolder } from '../../system/own-package.js';
import { isInside } from '../../workspace/paths.js';

export type Files = Record<string, string>;

/** The files that make a scaffold a standalone package with test, typecheck and lint scripts. */
export function packageFiles(name: string, folder: string, root: string, test: string): Files {
  const own = JSON.parse(readFileSync(join(ownFolder(), 'package.json'), 'utf8'));
  // Tenon is not on a registry, so it is a `file:` dependency. If Tenon is installed inside the
  // project, a relative path works for the whole team.
  const tenon = isInside(root, ownFolder()) ? relative(folder, ownFolder()) : ownFolder();
  const manifest = {
    name,
    private: true,
    type: 'module',
    scripts: {
      test: `node --import tsx --test ${test}`,
      typecheck: 'tsc',
      lint: 'oxlint --deny-warnings src test',
    },
    devDependencies: {
      '@types/node': own.devDependencies['@types/node'],
      oxlint: '1.99.0',
      tenon: `file:${tenon}`,
      tsx: '4.23.16',
      typescript: own.devDependencies.typescript,
      zod: own.dependencies.zod,
    },
  };
  const compilerOptions = {
    target: 'es2023',
    module: 'nodenext',
    types: ['node'],
    strict: true,
    noEmit: true,
    skipLibCheck: true,
  };
  return {
    'package.json': asJson(manifest),
    'tsconfig.json': asJson({ compilerOptions, include: ['src', 'test'] }),
    '.gitignore': 'node_modules/\n',
  };
}

function asJson(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
