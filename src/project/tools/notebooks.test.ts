import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { git, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { png } from '../../../test/support/images.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';
import { patch } from '../../../test/support/patches.js';
import { problemOf } from '../../workspace/notebook/nbformat.js';
import { notebookContent } from '../../workspace/notebook/notebook-content.js';

const path = 'a.ipynb';
const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const stream = (text) => ({ name: 'stdout', output_type: 'stream', text: linesOf(text) });
const shown = (data) => ({ data, metadata: {}, output_type: 'display_data' });
const plot = shown({ 'image/png': png(3, 2).toString('base64'), 'text/plain': ['<Figure>'] });
const markdown = (id, text) => ({ cell_type: 'markdown', id, metadata: {}, source: linesOf(text) });
const code = (id, text, outputs = []) => ({
  cell_type: 'code',
  execution_count: outputs.length > 0 ? 7 : null,
  id,
  metadata: { tags: [id] },
  outputs,
  source: linesOf(text),
});
const saved = (cells, indent = 1) =>
  `${JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, indent)}\n`;

const TITLE = markdown('title', '# Sales');
const SUM = code('sum', 'total = 1 + 1\nprint(total)', [stream('2\n')]);
const DRAW = code('draw', 'draw(total)', [plot]);
const NOTEBOOK = saved([TITLE, SUM, DRAW]);

function open(content = NOTEBOOK) {
  const project = projectWith({ [path]: content });
  return {
    ...project,
    show: (more) => project.call('read_file', { path, ...more }),
    edit: (old_text, new_text) => project.call('edit_file', { path, old_text, new_text }),
    write: (text, to = path) => project.call('write_file', { path: to, content: text }),
    cells: (from = path) => JSON.parse(project.read(from)).cells,
  };
}

describe('reading', () => {
  test('gives cells as text and plots as images', async () => {
    const { content } = await open().show();
    expect(content[0].text.replace(/^\d+\|/gm, '').split('\n[A notebook')[0]).toBe(
      '# %% [markdown]\n# Sales\n\n# %% [code]\ntotal = 1 + 1\nprint(total)\n#out: 2\n\n' +
        '# %% [code]\ndraw(total)\n#out: [image]',
    );
    expect(content.slice(1)).toEqual([
      { type: 'text', text: 'The image of line 11: 3x2 image' },
      { type: 'image', mediaType: 'image/png', data: plot.data['image/png'] },
    ]);
  });

  test('caps outputs, and names those that it cannot show', async () => {
    const outputs = [
      stream(`\u001b[31m1%\r100%\n${'log\n'.repeat(9000)}`),
      shown({ 'text/html': '<p>x</p>', 'text/plain': '<HTML object>' }),
      shown({ 'image/png': 'AAAA' }),
    ];
    const { text } = await open(saved([code('a', 'run()', outputs)])).show();
    expect(text).toMatch(/#out: 100%\n.*characters omitted.*text\/html output.*not a valid image/s);
    expect(text.length).toBeLessThan(8000);
  });

  test('gives all the text, and six plots at a time', async () => {
    const notebook = open(saved([code('a', 'draw()', Array(8).fill(plot))]));
    const images = ({ content }) => content.filter(({ type }) => type === 'image').length;
    const first = await notebook.show();
    expect(first.text).toMatch(/10\|#out: \[image\].*read from offset 9/s);
    expect([images(first), images(await notebook.show({ offset: 9 }))]).toEqual([6, 2]);
  });
});

describe('editing', () => {
  test('a cell clears only its outputs, though its traceback quotes the same line', async () => {
    const error = { ename: 'E', evalue: '', output_type: 'error', traceback: ['--> 1 f(1 / 0)'] };
    const notebook = open(saved([SUM, code('bad', 'f(1 / 0)', [error])]));
    const { text, display } = await notebook.edit('1 / 0', '"é"');
    expect(notebook.read(path)).toBe(saved([SUM, code('bad', 'f("é")')]));
    expect(text).toContain('Cleared the stale outputs of 1 changed cell');
    expect(display.diff).toContain('-#out: --> 1 f(1 / 0)\n+f("é")');
  });

  test('adds, deletes and retypes cells with a patch', async () => {
    const notebook = open();
    const lines = [
      ...['-# %% [markdown]', '+# %% [raw]', ' # Sales'],
      ...['@@', ' print(total)', '+# %% [markdown]', '+New'],
      ...['@@', '-# %% [code]', '-draw(total)', '-#out: [image]'],
    ];
    await notebook.call('apply_patch', patch(`*** Update File: ${path}`, ...lines));
    const added = markdown(notebook.cells()[2].id, 'New');
    expect(notebook.read(path)).toBe(saved([{ ...TITLE, cell_type: 'raw' }, SUM, added]));
  });

  test.for(['one', 'two'])('deletes cell %s, and not its twin', async (id) => {
    const cells = [TITLE, code('one', 'f()', [plot]), code('two', 'f()', [plot]), SUM];
    const twin = ['# %% [code]', 'f()', '#out: [image]', ''];
    const [above, below] =
      id === 'one' ? [['# Sales', ''], []] : [[], ['# %% [code]', 'total = 1 + 1']];
    const signed = (sign, lines) => lines.map((line) => sign + line);
    const hunk = [...signed(' ', above), ...signed('-', twin), ...signed(' ', below)];
    const [edited, patched] = [open(saved(cells)), open(saved(cells))];
    await edited.edit([...above, ...twin, ...below].join('\n'), [...above, ...below].join('\n'));
    await patched.call('apply_patch', patch(`*** Update File: ${path}`, ...hunk));
    const left = cells.filter((cell) => cell.id !== id);
    expect([edited.cells(), patched.cells()]).toEqual([left, left]);
  });

  test.for(['AA', 'out'])('renaming %s changes nothing if no cell uses it', async (old_text) => {
    const notebook = open();
    const input = { path, old_text, new_text: 'x', replace_all: true };
    expect((await notebook.call('edit_file', input)).text).toContain('was not found');
    expect(notebook.read(path)).toBe(NOTEBOOK);
  });

  test('a whole new text keeps the outputs of the cells that it only moves', async () => {
    const notebook = open();
    const text = '# %% [code]\ndraw(total)\n# %% [code]\ntotal = 1 + 2\nprint(total)\n';
    expect((await notebook.write(text)).text).toContain('have not read it');
    await notebook.show();
    await notebook.write(text);
    expect(notebook.cells()).toEqual([DRAW, code('sum', 'total = 1 + 2\nprint(total)')]);
  });

  test("keeps the file's own escapes, numbers and line endings", async () => {
    const styled = (text) =>
      saved([markdown('a', `é <b>\n${text}`)], 4)
        .replace('é <', '\\u00e9 \\u003c')
        .replace('"metadata": {}', '"metadata": {"n": 1.0, "id": 12345678901234567890}')
        .replaceAll('\n', '\r\n');
    const notebook = open(`\ufeff${styled('old\n')}`);
    await notebook.edit('old', 'new');
    expect(notebook.read(path)).toBe(`\ufeff${styled('new\n')}`);
  });

  test('creates a notebook from text or from valid JSON', async () => {
    const notebook = open();
    await notebook.write('# %% [markdown]\nHi\n\n# %% [code]\n1\n', 'text.ipynb');
    expect(notebook.cells('text.ipynb')).toMatchObject([{ source: ['Hi'] }, { source: ['1'] }]);
    expect(problemOf(notebook.read('text.ipynb', null))).toBeUndefined();
    await notebook.write(NOTEBOOK, 'json.ipynb');
    expect(notebook.read('json.ipynb')).toBe(NOTEBOOK);
    const sloppy = await notebook.write(saved([{ cell_type: 'code', source: '1' }]), 'ids.ipynb');
    expect(sloppy.text).toContain('Added the keys');
    expect(problemOf(notebook.read('ids.ipynb', null))).toBeUndefined();
    for (const bad of ['print(1)', '{"cells": [', saved([TITLE, TITLE])]) {
      expect((await notebook.write(bad, 'bad.ipynb')).isError).toBe(true);
    }
  });

  test.each([
    ['"draw(total)"', '"draw("total")"', 'not valid JSON'],
    ['"cell_type": "markdown"', '"cell_type": "code"', 'does not follow nbformat 4 at cells.0'],
    ['#out: 2', '#out: 3', 'changes no cell'],
    ['# %% [markdown]\n', '', 'text before any cell'],
    ['[markdown]', '[python]', "not a cell's first line"],
  ])('refuses to replace %j by %j', async (old, next, why) => {
    const notebook = open();
    expect((await notebook.edit(old, next)).text).toContain(why);
    expect(notebook.read(path)).toBe(NOTEBOOK);
  });

  test('the JSON works if it stays valid, and repairs a broken notebook', async () => {
    const notebook = open(NOTEBOOK.replace('"nbformat"', '<<<<<<<"nbformat"'));
    expect((await notebook.show()).text).toContain(
      'cannot be shown as cells: it is not valid JSON',
    );
    await notebook.edit('<<<<<<<', '');
    expect((await notebook.edit('"# Sales"', '"# Costs"')).text).toContain("notebook's JSON");
    expect(notebook.read(path)).toBe(NOTEBOOK.replace('Sales', 'Costs'));
  });
});

test('code reads, edits and writes the JSON itself', async () => {
  const { project, read } = open();
  const hooks = { signal: new AbortController().signal, onOutput() {} };
  const call = (name, input) =>
    project.call({ id: 'a', threadId: 't', runId: 'r', name, input, isFromCode: true }, hooks);
  expect((await call('read_file', { path })).data).toBe(NOTEBOOK);
  await call('edit_file', { path, old_text: '1 + 1', new_text: '2' });
  expect(read(path)).toBe(NOTEBOOK.replace('1 + 1', '2'));
  await call('write_file', { path, content: '{}' });
  expect(read(path)).toBe('{}');
});

test('whatever cells hold, changing, adding or deleting one leaves the bytes of the others', () => {
  const pieces = ['a', 'é', '"', '\\', '\n', '\r\n', '\r', '# %%', '# %% [raw]', '#out:', '\ud800'];
  const source = fc.string({ unit: fc.constantFrom(...pieces) });
  fc.assert(
    fc.property(
      fc.array(source, { minLength: 1, maxLength: 6 }),
      fc.nat(),
      fc.constantFrom(1, 2, '\t'),
      (sources, seed, indent) => {
        const cells = sources.map((it, n) => code(`c${n}`, `cell${n}\n${it}`, [stream(it)]));
        const before = notebookContent(Buffer.from(saved(cells, indent)));
        const texts = before.text.toString().split(/(?<=\n)(?=# %% \[code\]\n)/);
        const at = seed % cells.length;
        const after = (...args) =>
          before.rewrite(texts.toSpliced(at, ...args).join('')).after.bytes.toString();
        expect(after(0)).toBe(saved(cells, indent));
        expect(after(1)).toBe(saved(cells.toSpliced(at, 1), indent));
        for (const removed of [0, 1]) {
          const json = after(removed, '# %% [code]\nnew\n');
          const cell = JSON.parse(json).cells[at];
          expect([cell.source.join('').trim(), cell.outputs]).toEqual(['new', []]);
          expect(json).toBe(saved(cells.toSpliced(at, removed, cell), indent));
          expect(problemOf(Buffer.from(json))).toBeUndefined();
        }
      },
    ),
    { numRuns: 200 },
  );
});

test('search finds the lines that read_file shows, and nothing in a plot', async () => {
  const far = code('far', `${'x'.repeat(900)} needle`);
  const { call } = projectWith({
    [path]: saved([TITLE, SUM, DRAW, far]),
    z: 'print(',
    'b.pdf': '\0',
  });
  const search = async (input) => (await call('search', input)).text;
  expect(await search({ pattern: '^print' })).toBe('a.ipynb:6:print(total)\nz:1:print(');
  expect(await search({ pattern: '^print', path, files_only: true })).toBe(path);
  expect(await search({ pattern: 'needle' })).toMatch(/^a.ipynb:14:\[…\] x+ needle$/);
  expect(await search({ pattern: 'iVBOR' })).toMatch(
    /^No matches.\n\[Only the cells.*\n\[PDFs are not searched.*b.pdf/,
  );
});

test('git_diff compares cells, staged or not, and shows a new notebook as text', async () => {
  const { call, cwd } = openProject(makeRepository({ [path]: NOTEBOOK }));
  const changed = saved([TITLE, SUM, code('draw', 'draw(total * 2)')]);
  writeFiles(cwd, { [path]: changed, 'b.ipynb': NOTEBOOK });
  const edit = /-draw\(total\)\n-#out: \[image\] \w+\n\+draw\(total \* 2\)/;
  const { text } = await call('git_diff');
  expect(text).toMatch(edit);
  expect(text).toContain('+# %% [markdown]\n+# Sales');
  expect(text).not.toContain('cell_type');
  git(cwd, 'add', path);
  expect((await call('git_diff', { staged: true })).text).toMatch(edit);
});

test('an edit of the metadata alone is shown as JSON', async () => {
  const { display } = await open().edit('"nbformat_minor": 5', '"nbformat_minor": 6');
  expect(display.diff).toContain('+ "nbformat_minor": 6');
});

test('git_diff shows that a plot has changed, and never its base64', async () => {
  const large = saved([code('draw', 'draw()', [shown({ 'image/png': 'A'.repeat(90_000) })])]);
  const { call, cwd } = openProject(makeRepository({ [path]: large, 'gone.ipynb': large }));
  writeFiles(cwd, { [path]: large.replace('AAAA', 'BBBB') });
  rmSync(join(cwd, 'gone.ipynb'));
  const { text } = await call('git_diff');
  expect(text).toMatch(/-#out: \[image\] \w{7}\n\+#out: \[image\] \w{7}/);
  expect(text).toContain('"image/png": "[base64 left out]"');
});
