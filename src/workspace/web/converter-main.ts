// The process that converts one page. It reads `{ html, url }` from stdin, and prints a `Conversion`.
import { json } from 'node:stream/consumers';
import { type Conversion, TooComplex } from './conversion.js';
import { htmlToMarkdown } from './html-to-markdown.js';

function convert({ html, url }: { html: string; url: string }): Conversion {
  try {
    return { markdown: htmlToMarkdown(html, new URL(url)) };
  } catch (error) {
    if (error instanceof TooComplex) return { problem: error.message };
    throw error;
  }
}

const page = (await json(process.stdin)) as Parameters<typeof convert>[0];
process.stdout.write(JSON.stringify(convert(page)));
