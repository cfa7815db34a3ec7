import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { historyWith, pathsOf } from '../../../test/fixtures/history-project.js';
import { writeFiles } from '../../../test/support/folders.js';

const START = { a: 'start', 'd/b': 'start', 'd/e/c': 'start' };
const PATHS = [...Object.keys(START), 'n', 'd/n', 'm/n'];

const turn = fc.record({
  who: fc.constantFrom('user', 'tool', 'command'),
  edits: fc.dictionary(
    fc.constantFrom(...PATHS),
    fc.constantFrom(undefined, 'start', 'x', '-> y'),
    {
      minKeys: 1,
      maxKeys: 3,
    },
  ),
});

function apply(root, edits) {
  for (const [path, content] of Object.entries(edits)) {
    const file = join(root, path);
    rmSync(file, { force: true });
    if (content !== undefined) writeFiles(root, { [path]: content });
    if (content?.startsWith('-> ')) {
      rmSync(file);
      symlinkSync(content.slice(3), file);
    }
  }
}

test("undo takes back the agent's edits alone, and redo brings them back", async () => {
  const check = async (turns) => {
    const project = historyWith(START);
    const now = { ...START };
    /** For each path, how the agent found it and left it, and whether the user came between. */
    const agent = new Map();
    for (const { who, edits } of turns) {
      const scope = Object.keys(edits).map((path) => join(project.root, path));
      const work = () => apply(project.root, edits);
      if (who === 'user') work();
      else await project.step(who === 'tool' ? scope : 'anywhere', work);
      for (const [path, content] of Object.entries(edits)) {
        if (who !== 'user' && content !== now[path]) {
          const known = agent.get(path) ?? { found: now[path], left: now[path], isMixed: false };
          const isMixed = known.isMixed || known.left !== now[path];
          agent.set(path, { found: known.found, left: content, isMixed });
        }
        now[path] = content;
      }
    }
    const expected = { ...now };
    const conflicts = [];
    for (const [path, { found, left, isMixed }] of agent) {
      if (!isMixed && now[path] === left) expected[path] = found;
      else if (isMixed || (found !== left && now[path] !== found)) conflicts.push(path);
    }

    const after = project.files();
    const report = await project.undo();
    const undone = project.files();
    for (const path of PATHS) expect([path, undone[path]]).toEqual([path, expected[path]]);
    expect(pathsOf(report?.conflicts ?? [])).toEqual(conflicts.sort());
    await project.redo();
    expect(project.files()).toEqual(after);
  };
  const numRuns = 10;
  await fc.assert(fc.asyncProperty(fc.array(turn, { minLength: 3, maxLength: 6 }), check), {
    numRuns,
  });
});
