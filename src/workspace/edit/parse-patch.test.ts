import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parsePatch } from './parse-patch.js';

const BODY = '*** Update File: a\n@@\n one\n\n-two\n+2';
const PLAIN = `*** Begin Patch\n${BODY}\n*** End Patch`;

test.each([
  ['a here-document', `<<'EOF'\n${PLAIN}\nEOF\n`],
  ['the command', `apply_patch <<"PATCH"\n${PLAIN}\nPATCH`],
  ['a code fence', `\n\`\`\`diff\n${PLAIN}\n\`\`\`\n`],
  ['CRLF', PLAIN.replaceAll('\n', '\r\n')],
  ['padded markers', ` *** Begin Patch \n  ${BODY.replace(': a', ':  a ')}\n *** End Patch `],
  ['no first line', `${BODY}\n*** End Patch`],
  ['no @@', PLAIN.replace('@@\n', '')],
  ['@@ twice on its line', PLAIN.replace('@@', '@@ @@')],
  ['blank lines around a hunk', PLAIN.replace('@@', '\n@@').replace('+2', '+2\n\n')],
  ['an empty last hunk', PLAIN.replace('+2', '+2\n@@')],
  ['context without its space', PLAIN.replace(' one', 'one')],
  ['a plus before the last line', PLAIN.replace('*** End', '+*** End')],
  ['the last line twice', `${PLAIN}\n*** End Patch`],
])('understands a patch with %s', (_, patch) => {
  const lines = [' one', ' ', '-two', '+2'].map((it) => ({ sign: it[0], text: it.slice(1) }));
  expect(parsePatch(patch)).toEqual([
    { action: 'update', path: 'a', hunks: [{ headers: [], lines }] },
  ]);
});

test.each([
  [`*** Begin Patch\n${BODY}`, 'last line must be "*** End Patch"'],
  ['--- a\n+++ a\n@@ -1 +1 @@\n-a\n+b', 'starts with the line "*** Begin Patch"'],
  [`cd web && apply_patch <<EOF\n${PLAIN}\nEOF`, 'Line 1 of the patch is "cd web'],
  [`${PLAIN}\nrm a`, 'last line must be'],
  ['*** Begin Patch\n*** End Patch', 'names no file'],
  ['*** Add File: a\n+one\ntwo\n*** End Patch', 'Line 3 of the patch is "two". Every line'],
  ['*** Add File: a/\n*** End Patch', "needs a file's path"],
  ['*** Delete File: a\n-one\n*** End Patch', 'No lines may follow'],
  ['*** Update File: a\n one\n*** End Patch', 'would change nothing'],
  ['*** Update File: a\n-a\n*** Rename File: b\n*** End Patch', 'Line 3'],
])('refuses %j, and says why', (patch, why) => {
  expect(() => parsePatch(patch)).toThrow(why);
});

const MARKERS = ['*** Begin Patch', '*** End Patch', '*** Add File: x', '*** End of File', '@@'];
const text = fc.oneof(
  fc.constantFrom(...MARKERS, '', 'EOF', '```'),
  fc.string({ unit: fc.constantFrom(...'ab +-@*\\\té😀') }),
);
const word = fc.stringMatching(/^[a-z$é]([a-z ./]{0,8}[a-z])?$/);
const line = (...signs) => fc.record({ sign: fc.constantFrom(...signs), text });
const hunk = fc.record({
  headers: fc.array(word, { maxLength: 2 }),
  lines: fc.tuple(line('+', '-'), fc.array(line(' ', '+', '-'))).map((it) => it.flat()),
  isAtEnd: fc.constantFrom(true, undefined),
});
const file = fc.oneof(
  fc.record({ action: fc.constant('delete'), path: word }),
  fc.record({
    action: fc.constant('add'),
    path: word,
    content: fc.array(text).map((lines) => lines.map((it) => `${it}\n`).join('')),
  }),
  fc.record({
    action: fc.constant('update'),
    path: word,
    moveTo: fc.constantFrom('MOVED', undefined),
    hunks: fc.array(hunk, { minLength: 1, maxLength: 3 }),
  }),
);

function printed({ action, path, content, moveTo, hunks }) {
  if (action === 'delete') return `*** Delete File: ${path}\n`;
  if (action === 'add') return `*** Add File: ${path}\n${content.replace(/.*\n/g, '+$&')}`;
  const lines = hunks.flatMap(({ headers, lines, isAtEnd }) => [
    ...(headers.length > 0 ? headers.map((it) => `@@ ${it}`) : ['@@']),
    ...lines.map(({ sign, text }) => sign + text),
    ...(isAtEnd ? ['*** End of File'] : []),
  ]);
  return `*** Update File: ${path}\n${moveTo ? `*** Move to: ${moveTo}\n` : ''}${lines.join('\n')}\n`;
}

test('parses any patch back into its parts, even if their lines look like markers', () => {
  fc.assert(
    fc.property(fc.array(file, { minLength: 1, maxLength: 4 }), (files) => {
      const patch = `*** Begin Patch\n${files.map(printed).join('')}*** End Patch\n`;
      expect(parsePatch(patch)).toEqual(files);
    }),
    { numRuns: 300 },
  );
});

test('either refuses any lines with advice, or keeps every added and removed one', () => {
  const others = ['*** Update File: y', '*** Delete File: z', '*** Move to: w', '+a', '-b', ' c'];
  const lines = fc.array(fc.oneof(fc.constantFrom(...others), text), { maxLength: 8 });
  fc.assert(
    fc.property(lines, (body) => {
      let files = [];
      try {
        files = parsePatch(['*** Update File: y', '-b', ...body, '*** End Patch'].join('\n'));
      } catch (error) {
        expect(error.message).toMatch(/^Line \d+ of the patch is/);
        return;
      }
      const kept = files.map(printed).join('').split('\n');
      const changes = (all) => all.filter((it) => /^[+-]./.test(it));
      expect(changes(kept)).toEqual(changes(['-b', ...body]));
    }),
    { numRuns: 1000 },
  );
});
