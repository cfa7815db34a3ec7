// Small projects whose tests fail for one reason, with the edit that repairs each.

const SUM_TEST = `import assert from 'node:assert';
import { test } from 'node:test';
import { sum } from './sum.js';

test('adds', () => assert.equal(sum(2, 3), 5));
`;

const manifest = (test) => JSON.stringify({ type: 'module', scripts: { test } });

const fix = (path) => ({ path, old_text: 'return a - b', new_text: 'return a + b' });

export const BROKEN_PROJECTS = {
  Python: {
    needs: ['python3', '--version'],
    test: 'python3 -B -m unittest',
    edit: fix('calc.py'),
    files: {
      'pyproject.toml': '[project]\nname = "calc"\nversion = "1.0"\n',
      'calc.py': 'def add(a, b):\n    return a - b\n',
      'test_calc.py': `import unittest
from calc import add


class AddTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(add(2, 3), 5)
`,
    },
  },
  JavaScript: {
    needs: ['npm', '--version'],
    test: 'npm test',
    edit: fix('sum.js'),
    files: {
      'package.json': manifest('node --test'),
      'sum.js': 'export function sum(a, b) {\n  return a - b;\n}\n',
      'sum.test.js': SUM_TEST,
    },
  },
  TypeScript: {
    needs: ['tsc', '--version'],
    test: 'npm test',
    edit: fix('sum.ts'),
    files: {
      'package.json': manifest('tsc && node --test'),
      'tsconfig.json': '{ "compilerOptions": { "module": "nodenext" }, "files": ["sum.ts"] }',
      'sum.ts': 'export function sum(a: number, b: number): number {\r\n  return a - b;\r\n}\r\n',
      'sum.test.js': SUM_TEST,
    },
  },
  Go: {
    needs: ['go', 'version'],
    test: 'go test ./...',
    edit: fix('calc.go'),
    files: {
      'go.mod': 'module example.com/calc\n\ngo 1.19\n',
      'calc.go': 'package calc\n\nfunc Add(a, b int) int {\n\treturn a - b\n}\n',
      'calc_test.go': `package calc

import "testing"

func TestAdd(t *testing.T) {
\tif got := Add(2, 3); got != 5 {
\t\tt.Fatalf("got %d, want 5", got)
\t}
}
`,
    },
  },
};
