// Classifies a changed file by its path relative to the project's root.

const MARKUP = /\.(md|markdown|rst|adoc)$/i;
const TEXT = /\.(md|markdown|rst|adoc|txt)$/i;
const NOTE =
  /(^|\/)(README|LICEN[CS]E[A-Z\d-]*|COPYING|CHANGE(LOG|S)|HISTORY|NEWS|NOTICE|AUTHORS|CONTRIBUT(ING|ORS)|AGENTS|CLAUDE)(\.md|\.rst|\.txt)?$/;
/** In the root or a documentation folder. Elsewhere a program may read the file, as a template. */
const DOCUMENT_LOCATION =
  /^[^/]+$|(^|\/)(docs?|documentation|\.github|\.changeset|changelog\.d)\//i;

const DATA_FOLDER = /(^|\/)(testdata|fixtures|__fixtures__|__snapshots__)\//i;
const TEST_FOLDER =
  /(^|\/)(tests?|__tests__|__mocks__|test[-_]?(utils?|helpers?|support)|[\w.]+\.(Unit)?Tests?)\//i;
/** These apply only to code. A `spec.md` or a `test.yml` is often a specification or a CI job. */
const TEST_NAME = /(^|\/)(test_[^/]*\.(py|rb)|tests?\.\w+)$|[._-](test|spec|test-d)\.\w+$/i;
const SPEC_FOLDER = /(^|\/)specs?\//i;
const SETTINGS = /\.(json|ya?ml|toml)$/i;

const RUNNER_SETTINGS = [
  /(^|\/)(jest|vite|vitest|karma|playwright|ava)\.(conf|config|workspace|setup)\.\w+$/,
  /(^|\/)(\.mocharc\.\w+|\.?pytest\.(ini|toml)|conftest\.py|tox\.ini)$/,
  /(^|\/)(\.rspec|phpunit\.[\w.]+|\.mvn\/maven\.config)$/,
  /^\.tenon\/config\.yaml$/,
];

export function isTest(path: string): boolean {
  if (isTestData(path)) return true;
  if (TEST_FOLDER.test(path)) return !NOTE.test(path);
  return isTestSuite(path) || (SPEC_FOLDER.test(path) && !TEXT.test(path) && !SETTINGS.test(path));
}

/** A test file that a runner can be given by name, unlike helpers and fixtures. */
export function isTestSuite(path: string): boolean {
  return TEST_NAME.test(path) && !TEXT.test(path) && !SETTINGS.test(path) && !isTestData(path);
}

/** Fixtures and snapshots. A manifest among them is test data, and not a package of the project. */
export function isTestData(path: string): boolean {
  return DATA_FOLDER.test(path);
}

export function isNotebook(path: string): boolean {
  return path.endsWith('.ipynb') && !isTestData(path);
}

/** Text that only people read. */
export function isProse(path: string): boolean {
  return (NOTE.test(path) || (MARKUP.test(path) && DOCUMENT_LOCATION.test(path))) && !isTest(path);
}

/** Files such as logs, which tools write as they run and no program depends on. */
export function isByProduct(path: string): boolean {
  return /\.(log|tsbuildinfo|pid)$|\.egg-info\//.test(path) && !isTest(path);
}

export function isRunnerSettings(path: string): boolean {
  return RUNNER_SETTINGS.some((pattern) => pattern.test(path));
}
