import { expect, test, vi } from 'vitest';
import { projectWith } from '../../../test/support/local-project.js';

vi.mock('yaml', () => ({
  parseDocument() {
    throw new TypeError('the parser broke');
  },
}));

test('an unexpected failure gives a warning that reads as a sentence', async () => {
  const path = '.github/instructions/a.instructions.md';
  const { warnings } = await projectWith({ [path]: '---\napplyTo: "**"\n---\nText' }).describe();
  expect(warnings).toEqual([
    `Skipped the instructions in ${path}: it could not be loaded (the parser broke).`,
  ]);
});
