import { asData } from '../../core/as-data.js';
import { clipMiddle } from '../../core/clip.js';
import type { Processor } from '../../core/processor.js';

const PIN = 'editor';
const MAX_FILES = 50;
const MAX_SELECTION = 20_000;

export interface EditorState {
  /** The active file comes first. */
  openFiles?: readonly string[];
  selection?: { path: string; text: string; startLine?: number };
}

/** Tells the model what the user has open and selected. `read` is called for each user message. */
export function editorContext(
  read: () => EditorState | undefined | Promise<EditorState | undefined> = () => undefined,
): Processor {
  return {
    name: 'editor-context',
    async message(_content, run) {
      const text = describe((await read()) ?? {});
      if (text) await run.pin(PIN, text);
      else await run.unpin(PIN, "Nothing is open in the user's editor any more.");
    },
  };
}

function describe({ openFiles = [], selection }: EditorState): string {
  const lines = [];
  if (openFiles.length > 0) {
    lines.push(`Open in the user's editor: ${openFiles.slice(0, MAX_FILES).join(', ')}`);
  }
  if (selection?.text) {
    const { path, startLine, text } = selection;
    const where = startLine ? `${path}:${startLine}` : path;
    const quoted = asData(clipMiddle(text, MAX_SELECTION));
    lines.push(`The user has selected this in ${where} ${quoted}`);
  }
  return lines.join('\n');
}
