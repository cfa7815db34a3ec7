// What a changed file is, judged by its path from the project's root.

const TEXT = /\.(md|markdown|rst|adoc|txt)$/i;
const NOTE =
  /(^|\/)(README(\.md|\.rst|\.txt)?|LICEN[CS]E[A-Z\d-]*|COPYING|CHANGELOG|NOTICE|AUTHORS)$/;
const BUILD_INPUT = /(^|\/)([^/]*(requirements|constraints)[^/]*(\/[^/]+)?|CMakeLists)\.txt$/;

const DATA_FOLDER = /(^|\/)(testdata|fixtures|__fixtures__|__snapshots__)\//i;
const TEST_FOLDER = /(^|\/)(tests?|__tests__)\//i;
/** These are as often a specification or a CI job, so they count only for code. */
const TEST_NAME = /(^|\/)(specs?\/|test_[^/]*\.py$|tests?\.\w+$)|[._-](test|spec)\.\w+$/i;
const SETTINGS = /\.(json|ya?ml|toml)$/i;

const RUNNER_SETTINGS = [
  /(^|\/)(jest|vitest|karma|playwright)\.(conf|config|workspace|setup)\.\w+$/,
  /(^|\/)(\.mocharc\.\w+|\.?pytest\.(ini|toml)|conftest\.py|tox\.ini)$/,
  /^\.tenon\/config\.yaml$/,
];

export function isTest(path: string): boolean {
  if (isTestData(path)) return true;
  if (TEST_FOLDER.test(path)) return !NOTE.test(path);
  return TEST_NAME.test(path) && !TEXT.test(path) && !SETTINGS.test(path);
}

/** What tests read. A manifest in there is an example, not a package of the project. */
export function isTestData(path: string): boolean {
  return DATA_FOLDER.test(path);
}

/** Text that no test depends on. A `.txt` among the tests is probably their data. */
export function isProse(path: string): boolean {
  return (TEXT.test(path) || NOTE.test(path)) && !BUILD_INPUT.test(path) && !isTest(path);
}

export function isRunnerSettings(path: string): boolean {
  return RUNNER_SETTINGS.some((pattern) => pattern.test(path));
}
