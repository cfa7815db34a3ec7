/** How one test came out, in the terms that all runners' reports have in common. */
export interface TestResult {
  /** What people call it. No two of a run share one. */
  id: string;
  /** Its file, class or package, if the runner says. */
  group: string;
  /** Its name in the group. Empty for a failure of the whole group, such as a compile error. */
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** It is a whole program, as CTest's tests are, and may hold any number of tests. */
  isProgram?: boolean;
  /** Why it failed. */
  detail?: string;
}

export function testResult(
  group: string,
  name: string,
  status: TestResult['status'],
  detail?: string,
): TestResult {
  const id = [group, name].filter(Boolean).join(' > ');
  return { id, group, name, status, ...(status === 'failed' && { detail: detail?.trim() }) };
}
