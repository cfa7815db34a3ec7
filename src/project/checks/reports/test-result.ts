/** The result of one test, in a form that all report formats share. */
export interface TestResult {
  /** The name to show. It is unique within a run. */
  id: string;
  /** The test's file, class or package, if the runner reports one. */
  group: string;
  /** Its name in the group. Empty for a failure of the whole group, such as a compile error. */
  name: string;
  status: 'passed' | 'failed' | 'skipped';
  /** The result is for a whole program, as with CTest, which may hold any number of tests. */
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
