import { readGo, readJest, readRSpec } from './json.js';
import { readCargo, readMinitest, readTypeErrors, readUnittest } from './lines.js';
import { readTap } from './tap.js';
import type { TestResult } from './test-result.js';
import { readXml } from './xml.js';

/** A report file that a runner wrote. `format` is its file extension. */
export interface Report {
  format: string;
  text: string;
}

type Reader = (text: string) => TestResult[];

const FILES: Record<string, Reader> = {
  xml: readXml,
  trx: readXml,
  jest: readJest,
  rspec: readRSpec,
};
const PRINTED: Reader[] = [readGo, readCargo, readUnittest, readMinitest, readTap];

/** Parses the test results from the reports, or from the output if the reports have none. */
export function readResults(output: string, reports: readonly Report[]): TestResult[] {
  const written = reports.flatMap(({ format, text }) => FILES[format]?.(text) ?? []);
  // Use only the first source with results: a test may print the output of another runner.
  const tests = PRINTED.reduce((found, read) => (found.length > 0 ? found : read(output)), written);
  const counts = new Map<string, number>();
  return (tests.length > 0 ? tests : readTypeErrors(output)).map((test) => {
    const count = (counts.get(test.id) ?? 0) + 1;
    counts.set(test.id, count);
    return count === 1 ? test : { ...test, id: `${test.id} (${count})` };
  });
}
