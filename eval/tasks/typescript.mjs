const PROJECT = {
  'package.json': '{ "type": "module", "scripts": { "test": "tsc --noEmit" } }\n',
  'tsconfig.json':
    '{ "compilerOptions": { "strict": true, "module": "nodenext", "rootDir": ".", "outDir": "out" } }\n',
  '.gitignore': 'out\n',
};
const CHECK = 'tsc && node out/judge.js';

const judge = (imports, actual, expected) => ({
  ...PROJECT,
  'judge.ts': `${imports}\nconst actual = JSON.stringify(${actual});\nif (actual !== JSON.stringify(${expected})) throw new Error(actual);\n`,
});
const users = (name) => ({
  'users.ts': `export type User = { first: string; last: string };\n\nexport function ${name}(user: User): string {\n  return user.first + ' ' + user.last;\n}\n`,
  'greet.ts': `import { ${name}, type User } from './users.js';\n\nexport const greet = (user: User): string => 'Hello, ' + ${name}(user);\n`,
  'list.ts': `import { ${name}, type User } from './users.js';\n\nexport const list = (users: User[]): string => users.map(${name}).join(', ');\n`,
});
const top = (sorting) => ({
  'scores.ts': `/** The highest scores, best first. */\nexport function top(scores: number[], count: number): number[] {\n  return ${sorting}.slice(0, count);\n}\n`,
});
const shapes = (type, branch) => ({
  'shapes.ts': `export type Shape = { kind: 'square'; side: number }${type};\n\nexport function area(shape: Shape): number {\n  switch (shape.kind) {\n    case 'square':\n      return shape.side ** 2;\n${branch}  }\n}\n`,
});

export default {
  'ts-scores': {
    kind: 'fix a bug',
    prompt:
      'top() in scores.ts ranks 9 above 10, and it reorders the array that it is given. Fix both.',
    files: { ...PROJECT, ...top('scores.sort().reverse()') },
    hidden: judge(
      "import { top } from './scores.js';\nconst given = [9, 100, 10];",
      '[top(given, 2), given]',
      '[[100, 10], [9, 100, 10]]',
    ),
    check: CHECK,
    solution: top('[...scores].sort((a, b) => b - a)'),
  },
  'ts-shapes': {
    kind: 'add a feature',
    prompt: "Add a shape of kind 'rectangle', with width and height, to shapes.ts.",
    files: { ...PROJECT, ...shapes('', '') },
    hidden: judge(
      "import { area } from './shapes.js';",
      "[area({ kind: 'rectangle', width: 2, height: 5 }), area({ kind: 'square', side: 3 })]",
      '[10, 9]',
    ),
    check: CHECK,
    solution: shapes(
      " | { kind: 'rectangle'; width: number; height: number }",
      "    case 'rectangle':\n      return shape.width * shape.height;\n",
    ),
  },
  'ts-rename': {
    kind: 'refactor across files',
    prompt: 'Rename the function getName to fullName everywhere.',
    files: { ...PROJECT, ...users('getName') },
    hidden: judge(
      "import { greet } from './greet.js';\nimport { list } from './list.js';\nimport * as users from './users.js';\nconst ann = { first: 'A', last: 'B' };",
      '[Object.keys(users), greet(ann), list([ann, ann])]',
      "[['fullName'], 'Hello, A B', 'A B, A B']",
    ),
    check: CHECK,
    solution: users('fullName'),
  },
};
