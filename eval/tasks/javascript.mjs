const manifest = (more) =>
  `${JSON.stringify({ type: 'module', scripts: { test: 'node test.js' }, ...more }, null, 2)}\n`;
const asserting = (...lines) => `import assert from 'node:assert/strict';\n${lines.join('\n')}\n`;

const pages = (start) =>
  `/** Pages count from 1. */\nexport function page(items, number, size) {\n  const start = ${start};\n  return items.slice(start, start + size);\n}\n`;
const slug = (trimming) =>
  `export function slug(title) {\n  return title.toLowerCase().replace(/[^a-z0-9]+/g, '-')${trimming};\n}\n`;
const VENDORED = {
  'vendor/money-1/index.js': "export const format = (dollars) => '$' + dollars.toFixed(2);\n",
  'vendor/money-2/index.js':
    "export const formatCents = (cents) => '$' + (cents / 100).toFixed(2);\n",
  'vendor/money-2/CHANGELOG.md':
    '# 2.0.0\n\n`format(dollars)` is gone. Use `formatCents(cents)`.\n',
};

export default {
  'js-pages': {
    kind: 'fix a bug',
    prompt: 'The tests fail. Fix the bug.',
    files: {
      'package.json': manifest(),
      'pages.js': pages('number * size'),
      'test.js': asserting(
        "import { page } from './pages.js';",
        'assert.deepEqual(page([1, 2, 3], 1, 2), [1, 2]);',
      ),
    },
    hidden: {
      'judge.js': asserting(
        "import { page } from './pages.js';",
        'assert.deepEqual([1, 2, 3].map((n) => page([1, 2, 3, 4], n, 3)), [[1, 2, 3], [4], []]);',
      ),
    },
    check: 'node judge.js',
    solution: { 'pages.js': pages('(number - 1) * size') },
  },
  'js-slug': {
    kind: 'add a feature',
    prompt: 'Make slug() in slug.js leave no hyphen at the start or at the end.',
    files: {
      'package.json': manifest(),
      'slug.js': slug(''),
      'test.js': asserting(
        "import { slug } from './slug.js';",
        "assert.equal(slug('Hello World'), 'hello-world');",
      ),
    },
    hidden: {
      'judge.js': asserting(
        "import { slug } from './slug.js';",
        "assert.deepEqual(['  Hi, you! ', '--a--', '?', 'A b'].map(slug), ['hi-you', 'a', '', 'a-b']);",
      ),
    },
    check: 'node judge.js',
    solution: { 'slug.js': slug(".replace(/^-|-$/g, '')") },
  },
  'js-money': {
    kind: 'update a dependency',
    prompt:
      'Update the dependency #money from vendor/money-1 to vendor/money-2, and adapt our code. It is mapped in package.json.',
    files: {
      ...VENDORED,
      'package.json': manifest({ imports: { '#money': './vendor/money-1/index.js' } }),
      'label.js':
        "import { format } from '#money';\n\nexport const label = (name, dollars) => name + ': ' + format(dollars);\n",
      'test.js': asserting(
        "import { label } from './label.js';",
        "assert.equal(label('Tea', 2.5), 'Tea: $2.50');",
      ),
    },
    hidden: {
      ...VENDORED,
      'judge.js': asserting(
        "import '#money';",
        "import { label } from './label.js';",
        "assert.equal(label('Jam', 19.99), 'Jam: $19.99');",
      ),
    },
    check: "rm -r vendor/money-1 && grep -q '#money' label.js && node judge.js",
    solution: {
      'package.json': manifest({ imports: { '#money': './vendor/money-2/index.js' } }),
      'label.js':
        "import { formatCents } from '#money';\n\nexport const label = (name, dollars) => name + ': ' + formatCents(Math.round(100 * dollars));\n",
    },
  },
};
