// Every kind of package whose tests Tenon can find.
import { NODE } from './node.js';
import { PYTHON } from './python.js';
import type { FolderProbe, PackageDetails, Toolchain } from './toolchain.js';

const C_FAMILY = 'c|h|cc|hh|cpp|hpp|cxx|hxx';
const LOCAL_CRATE =
  /^([\w-]+)(?:\.| *= *\{.*\b)(?:path|workspace) *=|^\[.*dependencies\.([\w-]+)\]/gm;
const JVM = /\.(java|kt|groovy|scala)$/;

export const TOOLCHAINS: readonly Toolchain[] = [
  NODE,
  PYTHON,
  {
    language: 'Go',
    programs: ['go'],
    manifests: [/^go\.mod$/],
    sources: /\.go$/,
    // Go itself skips the packages that a change cannot affect.
    inspect: (text) => ({ testCommand: 'go test ./...', name: /^module +(\S+)/m.exec(text)?.[1] }),
  },
  {
    language: 'Rust',
    programs: ['cargo'],
    manifests: [/^Cargo\.toml$/],
    sources: /\.rs$/,
    inspect: (text) => ({
      testCommand: 'cargo test',
      name: /^\[package\][^[]*?^name *= *"(.+)"/m.exec(text)?.[1],
      dependencies: Array.from(
        text.matchAll(LOCAL_CRATE),
        ([, inline, table]) => inline ?? table ?? '',
      ),
    }),
  },
  {
    language: 'Java, Maven',
    programs: ['java', 'mvn'],
    manifests: [/^pom\.xml$/],
    sources: JVM,
    hasModules: true,
    inspect: (_text, probe) => ({ testCommand: `${launcher('mvn', 'mvnw', probe)} test` }),
  },
  {
    language: 'Java, Gradle',
    programs: ['java', 'gradle'],
    manifests: [/^(settings|build)\.gradle(\.kts)?$/],
    sources: JVM,
    hasModules: true,
    inspect: (_text, { list }) => ({
      testCommand: `${list('.').includes('gradlew') ? './gradlew' : 'gradle'} test`,
    }),
  },
  {
    language: 'C or C++, CMake',
    programs: ['cmake', 'cc', 'c++', 'make'],
    manifests: [/^CMakeLists\.txt$/],
    sources: new RegExp(`\\.(${C_FAMILY})$`),
    hasModules: true,
    inspect: () => ({
      testCommand: 'cmake -B build && cmake --build build && ctest --test-dir build',
    }),
  },
  {
    language: '.NET',
    programs: ['dotnet'],
    manifests: [/\.slnx?$/, /\.(cs|fs|vb)proj$/],
    sources: /\.(cs|fs|vb|razor)$/,
    hasModules: true,
    inspect: () => ({ testCommand: 'dotnet test' }),
  },
  {
    language: 'Ruby',
    programs: ['ruby', 'bundle'],
    manifests: [/^Gemfile$/, /^Rakefile$/],
    sources: /\.rb$/,
    inspect: inspectRuby,
  },
  {
    language: 'PHP',
    programs: ['php', 'composer'],
    installsTo: ['vendor'],
    manifests: [/^composer\.json$/],
    sources: /\.php$/,
    inspect: inspectPhp,
  },
  {
    language: 'just',
    programs: ['just'],
    manifests: [/^\.?justfile$/i],
    inspect: taskRunner('just'),
  },
  {
    language: 'Make',
    programs: ['make'],
    manifests: [/^(GNUm|M|m)akefile$/],
    // A Makefile that CMake wrote only repeats CMake's own check.
    inspect: (text, probe) =>
      text.startsWith('# CMAKE generated file') ? {} : taskRunner('make')(text, probe),
  },
];

const OTHER_LANGUAGES = /\.(swift|exs?|erl|hs|ml|zig|dart|clj|cr|nim|mm?|jl|[rR]|[Rq]md|ipynb)$/;

/** Whether a file is source code. Only a check for the same language covers such a file. */
export function isSource(file: string): boolean {
  return OTHER_LANGUAGES.test(file) || TOOLCHAINS.some(({ sources }) => sources?.test(file));
}

/** Prefers the installed program, because a wrapper such as `mvnw` must download it first. */
function launcher(program: string, wrapper: string, { list, which }: FolderProbe): string {
  return !which(program) && list('.').includes(wrapper) ? `./${wrapper}` : program;
}

function inspectRuby(_text: string, { list, read, which }: FolderProbe): PackageDetails {
  const names = list('.');
  const prefix = names.includes('Gemfile') && which('bundle') ? 'bundle exec ' : '';
  const hasSpecs = names.includes('.rspec') || names.includes('spec/');
  const hasTask = hasSpecs ? /TestTask/.test(read('Rakefile')) : names.includes('Rakefile');
  const minitest = read('bin/rails') ? 'bin/rails test' : hasTask && `${prefix}rake test`;
  const runners = [hasSpecs && `${prefix}rspec`, names.includes('test/') && minitest];
  return { testCommand: runners.filter(Boolean).join(' && ') || undefined };
}

function inspectPhp(text: string, { list, which }: FolderProbe): PackageDetails {
  const { name, scripts } = JSON.parse(text);
  const runner = ['pest', 'phpunit'].find((it) => list('vendor/bin').includes(it));
  const hasSettings = list('.').some((it) => it.startsWith('phpunit.'));
  const fallback = hasSettings && which('phpunit') ? 'phpunit' : scripts?.test && 'composer test';
  return {
    testCommand: runner ? `vendor/bin/${runner}` : fallback || undefined,
    name: typeof name === 'string' ? name : undefined,
  };
}

function taskRunner(program: string): Toolchain['inspect'] {
  return (text, { which }) => {
    const has = (task: string) =>
      new RegExp(`^@?([\\w-]+ +)*${task}( [^:\\n]*)?:(?!=)`, 'm').test(text);
    const task = ['test', 'tests', 'check'].find(has);
    return task && which(program) ? { testCommand: `${program} ${task}` } : {};
  };
}
