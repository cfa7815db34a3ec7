import { expect, test } from 'vitest';
import { isProse, isTest } from './file-kinds.js';

const KINDS = {
  prose: `README docs/a.md guide.rst LICENSE-MIT tests/README.md docs/specs/login.md LICENSE.txt
    api-spec.md`,
  test: `a.test.ts a.spec.js a_test.go test_a.py app/tests.py test/a.js spec/a.rb __tests__/a.js
    tests/cases/a.md testdata/a.txt fixtures/README.md a/__snapshots__/a.snap`,
  code: `a.ts latest.js contest/a.py page.mdx words.txt src/prompt.md bin/changelog CMakeLists.txt requirements.txt
    dev-requirements.txt requirements/dev.txt openapi-spec.yaml .github/workflows/test.yml`,
};

const cases = Object.entries(KINDS).flatMap(([kind, paths]) =>
  paths.split(/\s+/).map((path) => [path, kind]),
);

test.each(cases)('%s is %s', (path, kind) => {
  expect([isProse(path), isTest(path)]).toEqual([kind === 'prose', kind === 'test']);
});
