// Parses TAP, which Node's test runner, tape, tap, AVA and Bats print.
import { type TestResult, testResult } from './test-result.js';

const PLAN = /^(TAP version \d+|1\.\.\d+)$/m;
const POINT = /^( *)(not )?ok\b(?: \d+)?(?: -)? *(.*?)(?: +# *(skip|todo|time=).*)?$/i;
const HEADING = /^( *)# (Subtest: )?(.+)$/;
/** Node reports a file as a test if the file has no tests, or cannot be loaded. */
const FILE = /^\S+\.[cm]?[jt]s$/;

export function readTap(text: string): TestResult[] {
  if (!PLAN.test(text)) return [];
  const results: TestResult[] = [];
  /** The subtests in progress, each with the number of results when it started. */
  let open: { indent: number; name: string; start: number }[] = [];
  let [heading, comments] = ['', ''];
  let failure: TestResult | undefined;
  for (const line of text.split('\n')) {
    const [isHeading, margin = '', isSubtest, title = ''] = HEADING.exec(line) ?? [];
    if (isSubtest) open.push({ indent: margin.length, name: title, start: results.length });
    else if (isHeading) [heading, comments] = [title, `${comments}${title}\n`];
    const [isPoint, spaces = '', not, name = '', directive = ''] = POINT.exec(line) ?? [];
    if (isHeading || isPoint) failure = undefined;
    if (failure && /^\s/.test(line)) failure.detail += `${line}\n`;
    if (!isPoint) continue;

    const own = open.findLast(({ indent, name: it }) => indent >= spaces.length && it === name);
    open = open.filter(({ indent }) => indent < spaces.length);
    const subtests = own ? results.slice(own.start) : [];
    // Skip a suite's summary line, unless the suite failed while none of its tests did.
    if (subtests.length > 0 && (!not || subtests.some(({ status }) => status === 'failed')))
      continue;
    const status = /skip|todo/i.test(directive) ? 'skipped' : not ? 'failed' : 'passed';
    const group = own || open.length > 0 ? open.map((it) => it.name).join(' > ') : heading;
    const isFile = !group && FILE.test(name);
    const result = isFile
      ? testResult(name, '', not ? 'failed' : 'skipped', comments)
      : testResult(group, name || 'test', status, '');
    comments = '';
    if (status === 'failed') failure = result;
    results.push(result);
  }
  return results;
}
