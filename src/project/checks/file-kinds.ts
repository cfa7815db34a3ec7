// What a changed file is, judged by its path from the project's root.

const PROSE = /\.(md|markdown|rst|adoc|txt)$|(^|\/)(README|LICEN[CS]E|CHANGELOG|NOTICE|AUTHORS)$/i;
const BUILD_INPUT = /(^|\/)((requirements|constraints)[^/]*|requirements\/[^/]+|CMakeLists)\.txt$/;

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|fixtures)\//i;
const TEST_NAME = /(^|\/)(test_[^/]*\.py|tests?\.\w+)$|[._-](test|spec)\.\w+$/i;

const RUNNER_SETTINGS =
  /(^|\/)((jest|vitest|karma|playwright)\.(config|workspace|setup)\.\w+|\.mocharc\.\w+|pytest\.ini|conftest\.py|tox\.ini)$/;

export function isTest(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

/** Text that no test depends on. A `.txt` among the tests is probably their data. */
export function isProse(path: string): boolean {
  return PROSE.test(path) && !BUILD_INPUT.test(path) && !isTest(path);
}

export function isRunnerSettings(path: string): boolean {
  return RUNNER_SETTINGS.test(path);
}
