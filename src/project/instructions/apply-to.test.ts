import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyOf, globsOf } from './apply-to.js';

const file = (frontMatter) => `---\n${frontMatter}\n---\nBody\n---\napplyTo: not this\n`;

test.each([
  'applyTo: **/*.ts, src/*.{js,jsx}',
  'applyTo: "**/*.ts,src/*.{js, jsx}"  # both',
  `applyTo: '**/*.ts', "src/*.{js,jsx}"`,
  'applyTo: [**/*.ts, src/*.{js,jsx}]',
  'applyTo: [\n  "**/*.ts",\n  "src/*.{js,jsx}",\n]',
  'applyTo:\n- **/*.ts\n\n# scripts\n- src/*.{js,jsx}\nname: x',
  'applyTo: |\n  **/*.ts\n  src/*.{js,jsx}',
  'description: Ship it: fast\napplyTo:**/*.ts,src/*.{js,jsx}\nhint: [a] or [b]',
  '  name: x\n  applyTo: **/*.ts,src/*.{js,jsx}\n  other: y',
])('reads globs as people type them: %j', (frontMatter) => {
  expect(globsOf(file(frontMatter))).toEqual(['**/*.ts', 'src/*.{js,jsx}']);
  expect(bodyOf(file(frontMatter))).toMatch(/^Body\n---/);
});

test.each(['applyTo:', 'applyTo: "open', 'applyTo:\n  a: b'])('names the line of %j', (entry) => {
  expect(() => globsOf(file(`name: x\n${entry}`))).toThrow(/applyTo on line 3/);
});

test('reads back any list of globs, however it is written', () => {
  const segment = fc.constantFrom('**', '*', 'src', '*.ts', '{a,b}', '*.{c,h}', '.github', 'a-b');
  const glob = fc.array(segment, { minLength: 1, maxLength: 4 }).map((parts) => parts.join('/'));
  const style = fc.constantFrom(
    (globs) => globs.join(', '),
    (globs) => `'${globs.join(',')}'`,
    (globs) => JSON.stringify(globs),
    (globs) => `[${globs.join(', ')}]`,
    (globs) => globs.map((each) => `\n  - ${each}`).join(''),
  );
  fc.assert(
    fc.property(fc.array(glob, { minLength: 1, maxLength: 4 }), style, (globs, write) => {
      expect(globsOf(file(`applyTo: ${write(globs)}`))).toEqual(globs);
    }),
  );
});
