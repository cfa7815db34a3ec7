import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { openHosted } from '../../../test/support/hosting.js';
import { projectWith } from '../../../test/support/local-project.js';
import { pdf } from '../../../test/support/pdf.js';
import { call } from '../../../test/support/runs.js';
import { scriptedModel } from '../../testing/scripted-model.js';

const read = (bytes, input, options) =>
  projectWith({ 'a.pdf': bytes }).call('read_file', { path: 'a.pdf', ...input }, options);

test('reads a range of pages, and says what is left out and how to continue', async () => {
  const file = pdf(['(one) Tj', "(two) Tj (lines) '", '', '(four) Tj']);
  const { text, display } = await read(file, { offset: 2, limit: 2 });
  expect(text).toMatch(
    /^\[Page 2 of 4\]\ntwo\nlines\n\[Page 3 of 4\]\n\[Only text is shown.*\]\n\[Continue with offset 4\.\]$/,
  );
  expect(display).toEqual({ summary: '2 pages' });
  expect((await read(file, { offset: 5 })).text).toContain('a.pdf has 4 pages');
});

test('cuts a page that is longer than one read', async () => {
  const { text } = await read(pdf([`(${'word '.repeat(200)}) '`.repeat(60), '(next) Tj']));
  expect(text.length).toBeLessThan(52_000);
  expect(text).toMatch(/page is cut.*\n.*\n\[Continue with offset 2\.\]$/);
});

test('reads Japanese in a font that is only named, and the value of a form field', async () => {
  const font =
    '/Subtype/Type0/BaseFont/HeiseiMin-W3/Encoding/UniJIS-UCS2-H/DescendantFonts[<</Type/Font' +
    '/Subtype/CIDFontType0/BaseFont/HeiseiMin-W3/FontDescriptor<</FontName/HeiseiMin-W3/Flags 6>>' +
    '/CIDSystemInfo<</Registry(Adobe)/Ordering(Japan1)/Supplement 2>>>>]';
  const page = '/Annots[<</Subtype/Widget/FT/Tx/T(city)/V(Kyoto)/Rect[0 0 9 9]>>]';
  const { text } = await read(pdf(['<65e5672c> Tj'], { font, page }));
  expect(text).toContain('[Page 1 of 1]\n日本\n[Field city: Kyoto]\n');
});

const KEY = `<${'ab'.repeat(32)}>`;

test.each([
  ['without text, probably a scan', pdf([''])],
  ['damaged or incomplete', pdf(['(one) Tj']).subarray(0, 60)],
  [
    'encrypted with a password',
    pdf([''], {
      trailer: `/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O${KEY}/U${KEY}>>`,
    }),
  ],
])('says that a PDF is %s', async (cause, bytes) => {
  expect(await read(bytes)).toMatchObject({ isError: true, text: expect.stringContaining(cause) });
});

test('gives up on a small PDF that inflates to gigabytes', async () => {
  // In run-length encoding, these two bytes stand for 128 spaces.
  const content = deflateSync(Buffer.alloc(64_000_000, Buffer.of(129, 32))).toString('latin1');
  const { text } = await read(pdf([content], { stream: '/Filter[/FlateDecode/RunLengthDecode]' }));
  expect(text).toContain('needs more than 1024 MB of memory');
});

test('reads a PDF and patches and searches a notebook in $TMPDIR in a hosted thread', async (context) => {
  const input = '*** Add File: $TMPDIR/a.ipynb\n+# %% [code]\n+x = 1\n*** End Patch';
  const script = [
    call('read_file', { path: 'a.pdf' }),
    call('apply_patch', { input }),
    call('run_command', { command: 'cat $TMPDIR/a.ipynb' }),
    call('search', { pattern: '^x', path: '$TMPDIR/a.ipynb' }),
    { text: 'Done.' },
  ];
  const model = scriptedModel(script, { id: 'openai/gpt-5.5' });
  const files = { 'a.pdf': pdf(['(Hello) Tj']) };
  const thread = await openHosted(context, [], { files, model });
  await thread.run();
  expect(JSON.stringify(thread.results())).toMatch(
    /Hello.*Created.*cell_type.*x = 1.*a.ipynb:2:x = 1/,
  );
});
