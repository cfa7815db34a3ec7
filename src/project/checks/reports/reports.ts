import { readGo, readJest, readRSpec } from './json.js';
import { readCargo, readMinitest, readTypeErrors, readUnittest } from './lines.js';
import { readTap } from './tap.js';
import type { TestResult } from './test-result.js';
import { readXml } from './xml.js';

/** A file that a runner wrote. Its `format` is the end of its name. */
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

/** Every test that a command has told of, in reports or else in its output. */
export function readResults(output: string, reports: readonly Report[]): TestResult[] {
  const written = reports.flatMap(({ format, text }) => FILES[format]?.(text) ?? []);
  // A test may print anything, such as the output of a runner that it tests.
  const tests = PRINTED.reduce((found, read) => (found.length > 0 ? found : read(output)), written);
  const counts = new Map<string, number>();
  return (tests.length > 0 ? tests : readTypeErrors(output)).map((test) => {
    const count = (counts.get(test.id) ?? 0) + 1;
    counts.set(test.id, count);
    return count === 1 ? test : { ...test, id: `${test.id} (${count})` };
  });
}
