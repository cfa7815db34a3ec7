// Gathers what there is to know about one check and a change, and the ways to run it.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, extname, join, relative } from 'node:path';
import type { Findings } from '../../core/checks.js';
import { listFolder } from '../../workspace/files/folders.js';
import type { History } from '../history/history.js';
import type { CallContext } from '../project-tool.js';
import { isSource } from '../toolchains/toolchains.js';
import { checksLess, withScripts } from './changed-commands.js';
import { type CheckCall, type CheckRun, CheckRunner, type RunnerParts } from './check-runner.js';
import type { Checks } from './checks.js';
import { holds } from './choose-checks.js';
import { isProse, isRunnerSettings, isTest, isTestSuite } from './file-kinds.js';
import { canNarrow } from './instrument.js';
import type { TestResult } from './reports/test-result.js';
import { type TestEdits, testEditsOf } from './test-edits.js';
import { type Variant, type Variants, variantsOf, withBroken } from './variants.js';

const MAX_CACHED_RUNS = 16;

/** A pass of which nothing more is known. */
export const PASSED: CheckRun = { exitCode: 0, tests: [], output: '' };

export type CheckParts = RunnerParts & { checks: Checks; history: History };

export interface Trial extends TestEdits {
  /** `only` are test files. A run on the user's files is never taken from a cache. */
  run(only?: readonly string[]): Promise<CheckRun>;
  runOn(variant: Variant, only?: readonly string[]): Promise<CheckRun | undefined>;
  /** Absent if the project's earlier state is not known. */
  variants?: Variants;
  /** The project with the scripts and settings that the check had before, if those have changed. */
  oldDefinition?: Variant;
  /** The change to those reads as a way to check less, and not as one that new code needs. */
  checksLess: boolean;
  /** The project with its changed code made unusable, for each language in turn. */
  broken: Variant[];
  isNamed?: boolean;
  /** The run has removed this check. */
  isRemoved?: boolean;
  /** How the model's own run of it ended, on the files as they are. */
  seen?: 'passed' | 'failed';
  /** The changed test files in the check's folder. */
  changedTests: string[];
  /** The changed test files, if the check can run just those: those that exist, and that did. */
  only?: { now: string[]; before: string[] };
}

export interface Judgement extends Findings {
  /** The run that the verdict is about, and the failures in it to show first. */
  run: CheckRun;
  failures: TestResult[];
}

export async function trialOf(
  parts: CheckParts,
  call: CheckCall,
  context: CallContext,
): Promise<Trial> {
  const { root, checks, history } = parts;
  const { files, originals, changedCommands, undetected } = checks.change;
  const { isNamed, isRemoved } = checks.planned(call) ?? {};
  const runner = new CheckRunner(parts, call, context);
  const definitions = changedCommands.filter(isDefinition);
  const variants = originals && variantsOf(root, originals, definitions);
  const oldDefinition = new Map(definitions.map((file) => [file, originals?.get(file)]));
  const sighting = checks.sightings.of(call, (await history.fingerprints())?.all);
  const code = files.filter((it) => !isTest(it) && !isProse(it) && !oldDefinition.has(it));
  const changedTests = [...(variants?.oldTests.keys() ?? [])].filter((it) => holds(call, it));
  return {
    run: (only) => runner.run(only),
    async runOn(variant, only) {
      const key = await keyOf(parts, variant, [call, only]);
      const cached = checks.variantRuns.get(key ?? '');
      if (cached) return cached;
      const what = variant === variants?.before ? 'as it was' : 'with some of the changes';
      context.onOutput(`\nTenon runs it on the project ${what}, to compare.\n`);
      return remember(checks.variantRuns, key, await runner.runOn(variant, only));
    },
    variants,
    oldDefinition: originals && oldDefinition.size > 0 ? oldDefinition : undefined,
    broken: brokenVariants(root, isNamed && undetected.length > 0 ? undetected : code),
    isNamed,
    isRemoved,
    seen: sighting && (sighting.exitCode === 0 ? 'passed' : 'failed'),
    changedTests,
    only: variants && testFilesOf(root, call, changedTests, variants.oldTests),
    ...testEditsOf(root, originals ?? new Map(), definitions),
    checksLess: checksLess(root, call, originals ?? new Map(), definitions),
  };
}

function brokenVariants(root: string, changed: readonly string[]): Variant[] {
  const files = changed.filter((it) => existsSync(join(root, it)));
  const languages = new Set(files.filter(isSource).map(extname));
  const groups = [...languages].map((ending) => files.filter((it) => extname(it) === ending));
  return (groups.length > 0 ? groups : [files]).filter((it) => it.length > 0).map(withBroken);
}

/** A program that a check runs, as in `node app.js`, may as well be the code that it tests. */
function isDefinition(file: string): boolean {
  return !isSource(file) || isRunnerSettings(file) || /test|check|lint|verify|\bci\b/i.test(file);
}

/** The same for the same files, whichever of them the variant had to put back. */
async function keyOf(
  { history }: CheckParts,
  variant: Variant,
  command: unknown,
): Promise<string | undefined> {
  const others = await history.fingerprints([...variant.keys()]);
  const hash = createHash('sha1').update(JSON.stringify([others?.code, command]));
  for (const [file, content] of [...variant].sort()) {
    if (content) hash.update(`${file}\0${content.mode}\0`).update(content.bytes);
  }
  return others && hash.digest('hex');
}

function remember(runs: Map<string, CheckRun>, key?: string, run?: CheckRun): CheckRun | undefined {
  if (key && run) runs.set(key, run);
  for (const old of [...runs.keys()].slice(0, -MAX_CACHED_RUNS)) runs.delete(old);
  return run;
}

/** A helper or a fixture may serve any test, so then all have to run. */
function testFilesOf(
  root: string,
  call: CheckCall,
  own: string[],
  oldTests: Variant,
): Trial['only'] {
  const scripts = withScripts(root, call).map(({ command }) => command);
  if (!own.every(isTestSuite) || !canNarrow(call.command, scripts.join(' '))) return undefined;
  const namesOf = (files: string[]) => files.map((file) => relative(call.folder, file));
  // Go runs the whole package of a test file.
  const joinsOldTests = (file: string) =>
    file.endsWith('.go') &&
    existsSync(join(root, file)) &&
    listFolder(join(root, dirname(file))).some(
      (name) => name.endsWith('_test.go') && !oldTests.has(join(dirname(file), name)),
    );
  return {
    now: namesOf(own.filter((file) => existsSync(join(root, file)))),
    before: namesOf(own.filter((file) => oldTests.get(file) || joinsOldTests(file))),
  };
}
