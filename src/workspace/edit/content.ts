import { applyRewrite, type Edited, type EditOptions } from './edit.js';

/** What a file holds, and the text of it that a model reads and edits. They differ for a notebook. */
export interface Content {
  bytes: Buffer;
  text: Buffer;
  /** Images in base64, each with the number of the line of `text` that stands for it. */
  images?: { line: number; data: string }[];
  /** Tells the model what `text` is, if that is not obvious. */
  note?: string;
  /** The content after a change to its text. Nothing is saved. */
  edit(
    change: (text: Buffer, options?: EditOptions) => Promise<Edited>,
  ): Promise<Revision & Pick<Edited, 'count' | 'line'>>;
  /** The content with a whole new text. Nothing is saved. */
  rewrite(text: string): Revision;
}

export interface Revision {
  after: Content;
  /** What the model should know about the change. */
  notes: string[];
}

export function plainContent(bytes: Buffer): Content {
  return {
    bytes,
    text: bytes,
    async edit(change) {
      const edited = await change(bytes);
      return { ...edited, after: plainContent(edited.bytes) };
    },
    rewrite: (text) => ({ after: plainContent(applyRewrite(bytes, text)), notes: [] }),
  };
}
