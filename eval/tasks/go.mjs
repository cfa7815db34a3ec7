const MODULE = { 'go.mod': 'module shop\n\ngo 1.19\n' };
const CHECK = 'go test -run TestJudge .';

const testOf = (name, condition, before = '') =>
  `package shop\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) {\n${before}\tif !(${condition}) {\n\t\tt.Fatal(${JSON.stringify(`expected ${condition}`)})\n\t}\n}\n`;
const max = (first) => ({
  'max.go': `package shop\n\n// Max gives the largest of one or more values.\nfunc Max(values []int) int {\n\tbest := ${first}\n\tfor _, v := range values {\n\t\tif v > best {\n\t\t\tbest = v\n\t\t}\n\t}\n\treturn best\n}\n`,
});
const STACK =
  'package shop\n\ntype Stack struct{ items []int }\n\nfunc (s *Stack) Push(v int) { s.items = append(s.items, v) }\n';
const taxed = (sum, tax = {}) => ({
  'order.go': `package shop\n\nfunc OrderTotal(cents, shipping int) int {\n\treturn ${sum} + shipping\n}\n`,
  'refund.go': `package shop\n\nfunc Refund(cents int) int {\n\treturn -(${sum})\n}\n`,
  ...tax,
});

export default {
  'go-max': {
    kind: 'fix a bug',
    prompt: 'Max in max.go gives 0 when all values are negative. Fix it.',
    files: { ...MODULE, ...max('0'), 'max_test.go': testOf('Max', 'Max([]int{-3, -1}) == -1') },
    hidden: {
      'judge_test.go': testOf(
        'Judge',
        'Max([]int{-9000000000}) == -9000000000 && Max([]int{2, 7, 1}) == 7',
      ),
    },
    check: CHECK,
    solution: max('values[0]'),
  },
  'go-stack': {
    kind: 'add a feature',
    prompt:
      'Add Pop() (int, bool) to Stack in stack.go. The bool is false when the stack is empty.',
    files: { ...MODULE, 'stack.go': STACK },
    hidden: {
      'judge_test.go': testOf(
        'Judge',
        'a == 2 && b == 1 && had && !has',
        '\tvar s Stack\n\ts.Push(1)\n\ts.Push(2)\n\ta, _ := s.Pop()\n\tb, had := s.Pop()\n\t_, has := s.Pop()\n',
      ),
    },
    check: CHECK,
    solution: {
      'stack.go': `${STACK}\nfunc (s *Stack) Pop() (int, bool) {\n\tlast := len(s.items) - 1\n\tif last < 0 {\n\t\treturn 0, false\n\t}\n\tv := s.items[last]\n\ts.items = s.items[:last]\n\treturn v, true\n}\n`,
    },
  },
  'go-tax': {
    kind: 'refactor across files',
    prompt:
      'order.go and refund.go each add 20% tax. Move that into WithTax(cents int) int in a new tax.go, and use it in both.',
    files: {
      ...MODULE,
      ...taxed('cents + cents*20/100'),
      'order_test.go': testOf('Order', 'OrderTotal(100, 5) == 125'),
    },
    hidden: {
      'judge_test.go': testOf(
        'Judge',
        'WithTax(50) == 60 && OrderTotal(200, 1) == 241 && Refund(100) == -120',
      ),
    },
    check: `grep -q 'func WithTax' tax.go && grep -q WithTax order.go && grep -q WithTax refund.go && ! grep -Eq '20 ?/ ?100' order.go refund.go && ${CHECK}`,
    solution: taxed('WithTax(cents)', {
      'tax.go': 'package shop\n\nfunc WithTax(cents int) int { return cents + cents*20/100 }\n',
    }),
  },
};
