// The `Content` of a notebook: its cells as text, and the rules for changing them.
import { messageOf } from '../../core/errors.js';
import { type Content, plainContent } from '../edit/content.js';
import { applyRewrite } from '../edit/edit.js';
import type { Splice } from '../edit/splice.js';
import { CELL_FORMAT, OUTPUT, showCells } from './cell-text.js';
import { isJson, type Notebook, parseNotebook, problemOf, withRequiredKeys } from './nbformat.js';
import { EMPTY_NOTEBOOK, writeCells } from './write-cells.js';

const NO_CELL_CHANGED =
  'This changes no cell: outputs and the blank lines between cells cannot be edited. ' +
  'To run the notebook or to clear its outputs, use `jupyter nbconvert` with run_command.';
const EDITED_AS_JSON =
  "This matched the notebook's JSON, so all outputs were kept, and may be stale. " +
  'read_file shows the cells as text, which is easier to edit.';

export function notebookContent(bytes: Buffer): Content {
  const notebook = parseNotebook(bytes);
  return typeof notebook === 'string' ? withoutCells(bytes, notebook) : withCells(bytes, notebook);
}

function withCells(bytes: Buffer, notebook: Notebook): Content {
  const { text, images } = showCells(notebook);
  const kernel = notebook.metadata ? ` for ${notebook.metadata.kernelspec.name}` : '';
  const withText = (next: Buffer, steps?: Splice[][]) => {
    const written = writeCells(bytes, notebook, next.toString(), steps);
    return { after: notebookContent(written.bytes), notes: written.notes };
  };
  const shown = Buffer.from(text);
  return {
    bytes,
    text: shown,
    images,
    note: `A notebook${kernel}. Edit this text like any file's; "#out:" lines are saved outputs.`,
    async edit(change) {
      const edited = await change(shown, { outputPrefix: OUTPUT }).catch(messageOf);
      if (typeof edited !== 'string') {
        const { after, notes } = withText(edited.bytes, edited.steps);
        if (after.bytes.equals(bytes)) throw new Error(NO_CELL_CHANGED);
        return { ...edited, after, notes: [...edited.notes, ...notes] };
      }
      // A model that has seen the file through a search or a command quotes its JSON. Text without
      // a quotation mark is no such quote, and a short name would match in a plot's base64.
      const inJson = await change(bytes, { requiredText: '"' }).catch(() => undefined);
      if (!inJson) throw new Error(`${edited}\nA notebook is edited as read_file shows it.`);
      const after = checked(bytes, inJson.bytes);
      return { ...inJson, after, notes: [...inJson.notes, EDITED_AS_JSON] };
    },
    rewrite(content) {
      if (!looksLikeJson(content)) return withText(applyRewrite(shown, content));
      throw new Error(
        `New JSON would erase this notebook's outputs and metadata. Write it as text. ${CELL_FORMAT}`,
      );
    },
  };
}

/** A file that is new, broken or of an older format is shown as it is, so that it can be repaired. */
function withoutCells(bytes: Buffer, why: string): Content {
  return {
    ...plainContent(bytes),
    ...(bytes.length > 0 && { note: `This notebook cannot be shown as cells: ${why}.` }),
    async edit(change) {
      const edited = await change(bytes);
      if (bytes.length === 0) return { ...edited, ...this.rewrite(edited.bytes.toString()) };
      return { ...edited, after: checked(bytes, edited.bytes) };
    },
    rewrite(content) {
      if (!looksLikeJson(content)) return notebookContent(EMPTY_NOTEBOOK).rewrite(content);
      const given = applyRewrite(bytes, content);
      const after = checked(EMPTY_NOTEBOOK, withRequiredKeys(given));
      const note = 'Added the keys that nbformat requires, such as cell ids.';
      return { after, notes: after.bytes.equals(given) ? [] : [note] };
    },
  };
}

/** Throws if `after` is a worse notebook than `before`: no longer valid, readable or JSON. */
function checked(before: Buffer, after: Buffer): Content {
  const problem = problemOf(after);
  const tests = [(it: Buffer) => !problemOf(it), isReadable, isJson];
  if (problem && tests.some((test) => test(before) && !test(after))) {
    throw new Error(
      `The notebook would be broken: ${problem}. Write cells as text. ${CELL_FORMAT}`,
    );
  }
  return notebookContent(after);
}

function isReadable(bytes: Buffer): boolean {
  return typeof parseNotebook(bytes) !== 'string';
}

function looksLikeJson(content: string): boolean {
  return content.trimStart().startsWith('{');
}
