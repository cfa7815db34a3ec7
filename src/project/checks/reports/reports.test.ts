import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readResults } from './reports.js';

const summary = (results) => results.map(({ id, status }) => `${status} ${id}`);
const go = (...events) =>
  events.map((it) => JSON.stringify({ Time: '', Package: 'x', ...it })).join('\n');

const PRINTED = {
  'nested TAP': [
    `TAP version 13\n# Subtest: sums\n    # Subtest: one\n    ok 1 - one\n    # Subtest: two\n    not ok 2 - two\n    # Subtest: later\n    ok 3 - later # SKIP\nnot ok 1 - sums\n1..1`,
    ['passed sums > one', 'failed sums > two', 'skipped sums > later'],
  ],
  "tape's assertions": [
    'TAP version 13\n# sums\nok 1 equal\nnot ok 2 equal\n1..2',
    ['passed sums > equal', 'failed sums > equal (2)'],
  ],
  'lines that only look like TAP': ['ok  \tx/a\t0.1s', []],
  "Go's subtests": [
    go(
      { Action: 'pass', Test: 'TestA/one' },
      { Action: 'fail', Test: 'TestA/two' },
      { Action: 'fail', Test: 'TestA' },
      { Action: 'fail' },
    ),
    ['passed x > TestA/one', 'failed x > TestA/two'],
  ],
  'a Go package that does not build': [go({ Action: 'fail', FailedBuild: 'x' }), ['failed x']],
  "Cargo's lines with a panic in them, and a harness that names no tests": [
    `     Running tests/a.rs (target/a-1f)\ntest one ... \nthread 'two' panicked\nok\nleft: 1test two ... \nFAILED\nfailures:\n    two\n\ntest result: FAILED.\n     Running tests/b.rs (target/b-1f)\nerror: test failed`,
    ['passed tests/a.rs > one', 'failed tests/a.rs > two', 'failed tests/b.rs'],
  ],
  doctests: [
    '   Doc-tests calc\ntest src/lib.rs - add (line 7) ... ok\ntest src/lib.rs - sub (line 9) ... ignored',
    ['passed Doc-tests calc > src/lib.rs - add', 'skipped Doc-tests calc > src/lib.rs - sub'],
  ],
  'type errors': [
    "a.ts(3,1): error TS2304: Cannot find name 'b'.",
    ["failed a.ts: TS2304: Cannot find name 'b'."],
  ],
};

const WRITTEN = {
  'two JUnit files in a row': [
    'xml',
    `<?xml version="1.0"?><testsuite><testcase classname="A" name="a &amp; b"/><testcase classname="A" name="c"><failure><![CDATA[<x>]]></failure></testcase></testsuite>
    <?xml version="1.0"?><testsuite><testcase classname="B" name="d"><skipped/></testcase><testcase classname="B" name="e"><flakyFailure/></testcase></testsuite>`,
    ['passed A > a & b', 'failed A > c', 'skipped B > d', 'passed B > e'],
  ],
  TRX: [
    'trx',
    '<TestRun><Results><UnitTestResult testName="N.C.Adds(n: 1.5)" outcome="Failed"/><UnitTestResult testName="N.C.Later" outcome="NotExecuted"/></Results></TestRun>',
    ['failed N.C > Adds(n: 1.5)', 'skipped N.C > Later'],
  ],
  'a Jest file that does not load': [
    'jest',
    '{"testResults":[{"name":"a.test.js","status":"failed","message":"","assertionResults":[]}]}',
    ['failed a.test.js'],
  ],
};

test.each(Object.entries(PRINTED))('reads %s', (_name, [output, expected]) => {
  expect(summary(readResults(output, []))).toEqual(expected);
});

test.each(Object.entries(WRITTEN))('reads %s', (_name, [format, text, expected]) => {
  expect(summary(readResults('', [{ format, text }]))).toEqual(expected);
});

test('a report that is cut short or has noise in it is read as far as it goes', () => {
  const samples = [
    ...Object.values(PRINTED).map(([text]) => ['', text]),
    ...Object.values(WRITTEN),
  ];
  const property = fc.property(
    fc.constantFrom(...samples),
    fc.nat(400),
    fc.string(),
    ([format, whole], end, noise) => {
      const text = whole.slice(0, end) + noise;
      const ids = readResults(text, [{ format, text }]).map(({ id }) => id);
      expect(new Set(ids).size).toBe(ids.length);
    },
  );
  fc.assert(property, { numRuns: 500 });
});
