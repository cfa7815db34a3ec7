// Parses JUnit XML (pytest, Maven, Gradle, CTest and PHPUnit) and .NET's TRX.
import { Parser } from 'htmlparser2';
import { type TestResult, testResult } from './test-result.js';

type Attributes = Record<string, string | undefined>;

interface Case {
  attributes: Attributes;
  status: TestResult['status'];
  detail: string;
}

const TRX_OUTCOMES: Record<string, TestResult['status']> = { Passed: 'passed', Failed: 'failed' };

export function readXml(text: string): TestResult[] {
  const results: TestResult[] = [];
  let open: Case | undefined;
  const onopentag = (tag: string, attributes: Attributes): void => {
    if (tag === 'testcase') open = { attributes, status: 'passed', detail: '' };
    if (tag === 'UnitTestResult') {
      const status = TRX_OUTCOMES[attributes.outcome ?? ''] ?? 'skipped';
      const [, classname, name] = /^(?:([^(]*)\.)?(.*)$/s.exec(attributes.testName ?? '') ?? [];
      open = { attributes: { classname, name }, status, detail: '' };
    }
    if (!open) return;
    if (tag === 'skipped' || attributes.status === 'disabled') open.status = 'skipped';
    if (tag !== 'failure' && tag !== 'error') return;
    open.status = 'failed';
    open.attributes.message = attributes.message;
  };
  const ontext = (piece: string): void => {
    if (open?.status === 'failed') open.detail += piece;
  };
  const onclosetag = (tag: string): void => {
    if (!open || (tag !== 'testcase' && tag !== 'UnitTestResult')) return;
    results.push(resultOf(open));
    open = undefined;
  };
  new Parser({ onopentag, ontext, onclosetag }, { xmlMode: true }).end(text);
  return results;
}

function resultOf({ attributes, status, detail }: Case): TestResult {
  const { classname = '', name = '', file = '', message } = attributes;
  const why = detail.trim() || message;
  if (classname === name) return { ...testResult('', name, status, why), isProgram: true };
  // A notebook's traceback has colour codes, which pytest writes as `#x1B[31m`.
  if (file.endsWith('.ipynb')) {
    return testResult(file, name, status, why?.replace(/#x1B\[[\d;]*m/g, ''));
  }
  if (!file.endsWith('.py')) return testResult(classname, name, status, why);
  // Use pytest's own test ids. A missing class name means that the file could not be collected.
  if (!classname) return testResult(file, '', status, why);
  const module = file.slice(0, -'.py'.length).replaceAll('/', '.');
  const isInFile = `${classname}.`.startsWith(`${module}.`);
  const classes = isInFile ? classname.slice(module.length).split('.').filter(Boolean) : [];
  // Put the message first, because pytest's detail starts with the test's source.
  const explained = [message, detail.trim()].filter(Boolean).join('\n');
  const fullName = [...classes, name].join('::');
  const result = testResult(isInFile ? file : classname, fullName, status, explained);
  return { ...result, id: `${result.group}::${result.name}` };
}
