// Parses the JSON reports of Jest (also written by Vitest), RSpec and `go test -json`.
import * as z from 'zod';
import { type TestResult, testResult } from './test-result.js';

const JestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string().optional(),
      message: z.string().optional(),
      assertionResults: z.array(
        z.object({
          fullName: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

const RSpecReport = z.object({
  examples: z.array(
    z.object({
      full_description: z.string(),
      file_path: z.string(),
      status: z.string(),
      exception: z.object({ message: z.string() }).optional(),
    }),
  ),
});

const GoEvent = z.object({
  Action: z.string(),
  Package: z.string().optional(),
  ImportPath: z.string().optional(),
  FailedBuild: z.string().optional(),
  Test: z.string().optional(),
  Output: z.string().optional(),
});

const GO_STATUS: Record<string, TestResult['status']> = {
  pass: 'passed',
  fail: 'failed',
  skip: 'skipped',
};

export function readJest(text: string): TestResult[] {
  return (parsed(JestReport, text)?.testResults ?? []).flatMap((file) => {
    const tests = file.assertionResults.map(({ fullName, status, failureMessages }) =>
      testResult(file.name, fullName.trim(), statusOf(status), failureMessages?.join('\n')),
    );
    const isBroken = file.status === 'failed' && !tests.some(({ status }) => status === 'failed');
    return isBroken ? [...tests, testResult(file.name, '', 'failed', file.message)] : tests;
  });
}

export function readRSpec(text: string): TestResult[] {
  return (parsed(RSpecReport, text)?.examples ?? []).map((it) =>
    testResult(it.file_path, it.full_description, statusOf(it.status), it.exception?.message),
  );
}

export function readGo(text: string): TestResult[] {
  const outputs = new Map<string, string>();
  const results: TestResult[] = [];
  const failing = new Set<string>();
  for (const line of text.split('\n')) {
    const event = goEventIn(line);
    if (!event) continue;
    const { Action, ImportPath = '', Package = ImportPath, Test = '', Output, FailedBuild } = event;
    const key = `${Package} ${Test}`;
    if (Output && !Output.startsWith('=== ')) outputs.set(key, (outputs.get(key) ?? '') + Output);
    const status = GO_STATUS[Action];
    // Skip a test or a package that failed because of its subtests, which are more specific.
    if (!status || failing.has(key) || (!Test && status !== 'failed')) continue;
    results.push(
      testResult(Package, Test, status, outputs.get(FailedBuild ? `${FailedBuild} ` : key)),
    );
    if (status !== 'failed') continue;
    const segments = Test.split('/');
    for (const n of segments.keys()) failing.add(`${Package} ${segments.slice(0, n).join('/')}`);
  }
  return results;
}

/** Converts a line of `go test -json` to plain `go test` output. Other lines are unchanged. */
export function goAsText(line: string): string {
  const event = goEventIn(line);
  if (!event) return line;
  return /^\s*(=== |--- (PASS|SKIP))/.test(event.Output ?? '') ? '' : (event.Output ?? '');
}

function goEventIn(line: string): z.infer<typeof GoEvent> | undefined {
  return /^\{"(Time|ImportPath|Action)":/.test(line) ? parsed(GoEvent, line) : undefined;
}

function statusOf(word: string): TestResult['status'] {
  return word === 'passed' || word === 'failed' ? word : 'skipped';
}

/** Returns `undefined` for an invalid report, such as one that the runner did not finish. */
function parsed<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
