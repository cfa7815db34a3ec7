import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeFolder } from '../../../../test/support/folders.js';
import { PromptHistory } from './prompt-history.js';

test("a project's entries come back latest first, whatever lies between them", () => {
  const folder = makeFolder();
  let run = 0;
  const entry = fc.string({ unit: 'binary' }).filter((it) => it.trim() !== '');
  fc.assert(
    fc.property(fc.uniqueArray(entry), (texts) => {
      const file = join(folder, `${run++}.jsonl`);
      for (const text of texts) {
        new PromptHistory(file, '/a').add(text);
        new PromptHistory(file, '/b').add('elsewhere');
        appendFileSync(file, '\n{"project":"/a","te');
      }
      expect(new PromptHistory(file, '/a').read()).toEqual(texts.toReversed());
    }),
    { numRuns: 30 },
  );
});
