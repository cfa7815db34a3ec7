// Detects changes to the scripts and settings that define a check.

import { basename, dirname, join } from 'node:path';
import { isPresent } from '../../workspace/files/folders.js';
import { plainText } from '../../workspace/files/read.js';
import { NO_TEST } from '../toolchains/node.js';
import { isSource } from '../toolchains/toolchains.js';
import type { Originals } from '../undo/originals.js';
import type { Command } from './detect-checks.js';
import { isRunnerSettings, isTest, isTestData } from './file-kinds.js';
import { textOfFile } from './text-of-file.js';

const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun)$/;

/** The word after one of these is a program or its config, and not the code under test. */
const RUNS_NEXT =
  /^(&&|\|\|?|;|sh|bash|zsh|node|tsx|ts-node|bun|(.*\/)?python3?|ruby|perl|-c|-f|--config|--require|--import)$/;

/** Matches a program in a script, with the script or task that it runs: `tsc`, `npm run lint`. */
const SCRIPT_COMMAND =
  /(?:^\s*|&&\s*|;\s*|": *")[@-]?((?:(?:npm|pnpm|yarn|bun)(?: run)? |npx |make |just )?[A-Za-z][\w:-]*)(?=[\s"]|$)/gm;
/** Matches `mocha || true`, `"test:unit": "echo ok"`, and a Make recipe that starts with `-`. */
const IGNORES_FAILURE = /(\|\||;|": ") *(true|:|echo|exit 0)(?!\w)|^\t@?-|\bset \+e\b/gm;

const TASK_FILES = new Map([
  ['make', ['Makefile', 'makefile', 'GNUmakefile']],
  ['just', ['justfile', 'Justfile', '.justfile']],
  ['rake', ['Rakefile']],
]);

/** By manifest name, extracts the text that determines what the checks do. */
const CHECK_CONFIG_EXTRACTORS = new Map<string, (text: string, words: string[]) => string>([
  ['package.json', checkConfigOfPackage],
  ['pyproject.toml', (text) => sections(text, /^\[tool\.pytest.*(\n(?!\[).*)*/gm)],
  ['setup.cfg', (text) => sections(text, /^\[tool:pytest.*(\n(?!\[).*)*/gm)],
  ['Cargo.toml', (text) => sections(text, /^(\[\[test\]\]|(auto)?(doc)?tests? *=|harness *=).*/gm)],
  [
    'pom.xml',
    (text) => sections(text, /<(skip\w*|maven\.test[\w.]*|testFailureIgnore|(ex|in)clude)>.*/g),
  ],
  ['build.gradle', gradleTestSettings],
  ['build.gradle.kts', gradleTestSettings],
  ['CMakeLists.txt', (text) => sections(text, /^[^#\n]*test.*/gim)],
]);

/** The changed files that could make a check pass without the code being right. */
export function changedCommands(
  root: string,
  files: readonly string[],
  checks: readonly Command[],
  originals: Originals,
): string[] {
  const lines = checks.flatMap((check) => withScripts(root, check));
  const words = lines.flatMap(({ command }) => wordsOf(command));
  const programs = new Set(lines.flatMap(programsOf));
  const found: string[] = [];
  // A new package changes no existing check, unless it gets a check of its own.
  const newPackages = files
    .filter((it) => basename(it) === 'package.json' && !originals.get(it))
    .map((it) => `${dirname(it)}/`)
    .filter((it) => !checks.some(({ folder }) => `${folder}/`.startsWith(it)));
  for (const file of files.filter((it) => !isTestData(it))) {
    const extract = CHECK_CONFIG_EXTRACTORS.get(basename(file));
    const before = extract?.(originalText(originals, file), words);
    const differs = before !== extract?.(textOfFile(root, file), words);
    const isApart = newPackages.some((it) => file.startsWith(it));
    const isSettings = (differs || isRunnerSettings(file)) && !isApart;
    if (isSettings || (programs.has(file) && !isTest(file))) found.push(file);
  }
  return found;
}

/**
 * Whether the edits to a check's `configFiles` look like a way to check less: they drop a command,
 * ignore a failure, or only delete text although no file was removed. Any other edit may be
 * something that the new code needs.
 */
export function checksLess(
  root: string,
  check: Command,
  originals: Originals,
  configFiles: readonly string[],
): boolean {
  const textsOf = (file: string) => {
    const own = (text: string) =>
      basename(file) === 'package.json' ? checkConfigOfPackage(text, wordsOf(check.command)) : text;
    const before = originalText(originals, file);
    const now = textOfFile(root, file);
    return { before, now, config: { before: own(before), now: own(now) } };
  };
  const texts = configFiles.map(textsOf);
  const countIn = (text: string) => text.match(IGNORES_FAILURE)?.length ?? 0;
  const isLaxer = texts.some(
    ({ config: { before, now } }) =>
      countIn(now) > countIn(before) ||
      Array.from(before.matchAll(SCRIPT_COMMAND)).some(([, called = '']) => !now.includes(called)),
  );
  const addsWord = texts.some(({ before, now }) => !isSubsequence(now, before));
  const removesFile = [...originals.keys()].some((file) => !isPresent(join(root, file)));
  return isLaxer || (!addsWord && !removesFile);
}

/**
 * Narrows `changedCommands` to a check's scripts and settings. A program that a check runs, as in
 * `node app.js`, may be the code under test instead.
 */
export function isCheckConfig(file: string): boolean {
  return !isSource(file) || isRunnerSettings(file) || /test|check|lint|verify|\bci\b/i.test(file);
}

/** Whether the words of `text` are a subsequence of the words of `whole`. */
function isSubsequence(text: string, whole: string): boolean {
  const words = text.match(/\w+/g) ?? [];
  let found = 0;
  for (const word of whole.match(/\w+/g) ?? []) if (word === words[found]) found++;
  return found === words.length;
}

/** A check's command, followed by the package scripts that it runs. */
export function withScripts(root: string, check: Command): Command[] {
  const { folder } = check;
  const words = wordsOf(check.command);
  if (!words.some((word) => PACKAGE_MANAGER.test(word))) return [check];
  const { scripts } = parsePackage(textOfFile(root, folder, 'package.json'));
  return [check, ...scriptsReached(scripts, words).map(([, command]) => ({ command, folder }))];
}

/** The files that a command may execute: `./check`, `sh ci/check.sh`, the Makefile. */
function programsOf({ command, folder }: Command): string[] {
  const words = wordsOf(command.replace(/(\btest|\[) -f /g, '$1 ')).filter(
    (it) => RUNS_NEXT.test(it) || !/^-|=/.test(it),
  );
  const named = words.filter((_word, n) => RUNS_NEXT.test(words[n - 1] ?? ';'));
  const implied = words.flatMap((word) => TASK_FILES.get(word) ?? []);
  return [...named, ...implied].map((word) => join(folder, word));
}

/** Test scripts are always included, because a workspace's root runs them without naming them. */
function checkConfigOfPackage(text: string, words: string[]): string {
  const { scripts, runners } = parsePackage(text);
  const tests = [...scripts.keys()].filter((name) => /^test(:|$)/.test(name));
  const reached = scriptsReached(scripts, [...tests, ...words]).sort();
  return JSON.stringify([Object.fromEntries(reached), runners], null, 1);
}

function scriptsReached(scripts: Map<string, string>, words: string[]): [string, string][] {
  const names = new Set(words);
  // Iterating over a Set also visits the items that are added meanwhile.
  for (const name of names) {
    const script = scripts.get(name);
    if (script === undefined) continue;
    for (const next of [`pre${name}`, `post${name}`, ...wordsOf(script)]) names.add(next);
  }
  return [...scripts].filter(([name]) => names.has(name));
}

function parsePackage(text: string): { scripts: Map<string, string>; runners: unknown[] } {
  try {
    const { scripts, jest, mocha, ava } = JSON.parse(text);
    const entries = Object.entries(scripts ?? {}).filter(([, it]) => !NO_TEST.test(String(it)));
    return {
      scripts: new Map(entries.map(([name, script]) => [name, String(script)])),
      runners: [jest, mocha, ava].filter(Boolean),
    };
  } catch {
    return { scripts: new Map(), runners: [] };
  }
}

function gradleTestSettings(text: string): string {
  return sections(
    text,
    /\b(enabled|ignoreFailures|excludeTest\w*|onlyIf)\b.*|\bexclude ?\(?['"].*/g,
  );
}

function sections(text: string, pattern: RegExp): string {
  return text.match(pattern)?.join('').trim() ?? '';
}

function wordsOf(command: string): string[] {
  return command.match(/&&|\|\|?|;|[^\s"';&|()]+/g) ?? [];
}

function originalText(originals: Originals, file: string): string {
  return plainText(originals.get(file)?.bytes ?? Buffer.of());
}
