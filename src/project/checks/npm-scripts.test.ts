import fc from 'fast-check';
import { expect, test } from 'vitest';
import { scriptsStarted } from './npm-scripts.js';

test('every script is found, in order, whatever the scripts print', () => {
  const script = fc.record({
    name: fc.stringMatching(/^[a-z][a-z:-]{0,9}$/),
    owner: fc.constantFrom('', 'a@1.0.0 ', '@scope/a@ '),
    folder: fc.constantFrom('', ' /home/my app'),
    printed: fc.string(),
  });
  const property = fc.property(fc.array(script), (scripts) => {
    const output = scripts
      .map((it) => `\n> ${it.owner}${it.name}${it.folder}\n> text\n\n${it.printed}\n`)
      .join('');
    expect(scriptsStarted({ output, tests: [] })).toEqual(scripts.map(({ name }) => name));
  });
  fc.assert(property, { seed: 1 });
});
