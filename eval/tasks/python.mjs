const CHECK = 'python3 -B judge.py';

/** A test file of one test, in which `t` is the case. */
const unit = (imports, ...lines) =>
  `import unittest\n${imports}\n\n\nclass Case(unittest.TestCase):\n    def test_it(t):\n${lines.map((it) => `        ${it}\n`).join('')}`;
const judge = (...parts) => ({ 'judge.py': `${unit(...parts)}\n\nunittest.main()\n` });

const MEDIAN =
  'def median(values):\n    ordered = sorted(values)\n    middle = len(ordered) // 2\n';
const LEAP =
  'def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)\n';
const STOCK = `class Stock:
    def __init__(self):
        self.units = {}

    def add(self, sku, count):
        self.units[sku] = self.units.get(sku, 0) + count
`;

export default {
  'python-median': {
    kind: 'fix a bug',
    prompt: 'median() in stats.py is wrong for a list with an even number of values. Fix it.',
    files: {
      'stats.py': `${MEDIAN}    return ordered[middle]\n`,
      'test_stats.py': unit(
        'from stats import median',
        't.assertEqual(median([3, 1, 2]), 2)',
        't.assertEqual(median([1, 2, 3, 4]), 2.5)',
      ),
    },
    hidden: judge(
      'from stats import median',
      't.assertEqual([median(v) for v in ([5], [9, 1], [7, 1, 3], [8, 2, 4, 6])], [5, 5, 3, 5])',
    ),
    check: CHECK,
    solution: { 'stats.py': `${MEDIAN}    return (ordered[middle] + ordered[~middle]) / 2\n` },
  },
  'python-stock': {
    kind: 'add a feature',
    prompt:
      'Add a method remove(sku, count) to Stock in stock.py. If there are too few units, it raises ValueError and changes nothing.',
    files: {
      'stock.py': STOCK,
      'test_stock.py': unit(
        'from stock import Stock',
        's = Stock()',
        "s.add('a', 2)",
        "t.assertEqual(s.units['a'], 2)",
      ),
    },
    hidden: judge(
      'from stock import Stock',
      's = Stock()',
      "s.add('a', 3)",
      "s.remove('a', 1)",
      "t.assertRaises(ValueError, s.remove, 'a', 3)",
      "t.assertRaises(ValueError, s.remove, 'b', 1)",
      "t.assertEqual(s.units, {'a': 2})",
      "s.remove('a', 2)",
    ),
    check: CHECK,
    solution: {
      'stock.py': `${STOCK}\n    def remove(self, sku, count):\n        if self.units.get(sku, 0) < count:\n            raise ValueError(sku)\n        self.add(sku, -count)\n`,
    },
  },
  'python-leap-tests': {
    kind: 'write tests',
    prompt:
      'Write unittest tests for is_leap() of dates.py in test_dates.py. Cover each of its rules.',
    files: { 'dates.py': LEAP },
    // The tests must pass on the code, and fail on each of three faults.
    hidden: {
      'judge.py': `import subprocess, sys
right = ${JSON.stringify(LEAP)}
def passes(code):
    open('dates.py', 'w').write(code)
    return subprocess.run([sys.executable, '-B', '-m', 'unittest', 'test_dates']).returncode == 0
assert passes(right)
assert not any(passes(right.replace(rule, fault)) for rule, fault in [('year % 4 == 0', 'True'), ('year % 100 != 0', 'True'), ('year % 400 == 0', 'False')])
`,
    },
    check: CHECK,
    solution: {
      'test_dates.py': unit(
        'from dates import is_leap',
        't.assertEqual([is_leap(y) for y in (2023, 2024, 1900, 2000)], [False, True, False, True])',
      ),
    },
  },
};
