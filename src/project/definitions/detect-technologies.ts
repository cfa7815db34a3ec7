import { basename, extname, relative } from 'node:path';
import { type Technologies, toTechnology } from '../../core/definitions.js';
import { MEGABYTE, plainText, readStart } from '../../workspace/files/read.js';
import { findFiles } from '../../workspace/ripgrep.js';
import type { ProjectEnvironment } from '../environment.js';

const MAX_MANIFESTS = 200;

/** Each language's extensions, and the names that people give it. */
const LANGUAGES = `
  ts tsx mts cts: typescript ts | js jsx mjs cjs: javascript js | py: python | go: go golang
  | rs: rust | java: java | kt kts: kotlin | rb: ruby | php: php | cs: c# csharp | c h: c
  | cc cpp cxx hpp: c++ cpp | swift: swift | scala: scala | dart: dart | ex exs: elixir
  | hs: haskell | lua: lua | r: r | zig: zig | sh bash: shell bash | sql: sql | html: html
  | css scss: css | vue: vue | svelte: svelte | tf: terraform hcl | sol: solidity | clj: clojure`
  .split('|')
  .map((row) => row.split(':').map((words) => words.trim().split(' ')));

const MANIFEST =
  /^(package\.json|composer\.json|pyproject\.toml|requirements.*\.txt|Pipfile|go\.mod|Cargo\.toml|Gemfile|pom\.xml|build\.gradle(\.kts)?|pubspec\.yaml|mix\.exs|.*\.csproj)$/;

/** Detects the project's languages and dependencies, which `auto` uses to choose an agent. */
export async function detectTechnologies(
  { place, env }: ProjectEnvironment,
  signal: AbortSignal,
): Promise<Technologies> {
  const { items } = await findFiles({ folder: place.root, env, signal });
  // Skip hidden folders: an agent's code in `.tenon` says nothing about the project.
  const files = items.filter(
    (path) => !/(^|\/)(\.|node_modules\/)/.test(relative(place.root, path)),
  );
  const extensions = new Set(files.map((path) => extname(path).slice(1).toLowerCase()));
  const manifests = files.filter((path) => MANIFEST.test(basename(path))).slice(0, MAX_MANIFESTS);
  return {
    languages: LANGUAGES.flatMap(([known = [], names = []]) =>
      known.some((it) => extensions.has(it)) ? names : [],
    ),
    dependencies: [...new Set(manifests.flatMap(dependenciesIn).map(toTechnology))],
  };
}

function dependenciesIn(path: string): string[] {
  try {
    const text = plainText(readStart(path, MEGABYTE).bytes);
    // Other formats are only split into words: `spring-boot-starter` gives `spring` and `spring-boot`.
    if (basename(path) !== 'package.json') {
      const words =
        text.replace(/^[ \t]*(#|\/\/|description\b).*/gm, '').match(/[a-z][\w-]*/gi) ?? [];
      return words.flatMap((word) => [word, ...[1, 2].map((n) => word.split('-', n).join(''))]);
    }
    const { dependencies, devDependencies, peerDependencies } = JSON.parse(text);
    const names = Object.keys({ ...dependencies, ...devDependencies, ...peerDependencies });
    return ['node', ...names.map((name) => name.split('/')[0] ?? name)];
  } catch {
    return [];
  }
}
