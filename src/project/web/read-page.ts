// Fetches a URL for `web_fetch`, and turns what comes back into text, an image or a saved PDF.
import sniffEncoding from 'html-encoding-sniffer';
import { formatSize, isText } from '../../workspace/files/read.js';
import { saveFile } from '../../workspace/files/write.js';
import { fitImage, type Image } from '../../workspace/images/fit-image.js';
import { isPdf } from '../../workspace/pdf/read-pdf.js';
import { ANCHOR } from '../../workspace/web/conversion.js';
import { convertHtml } from '../../workspace/web/convert-html.js';
import { type Download, download } from '../../workspace/web/download.js';
import type { CallContext } from '../project-tool.js';
import { refuseSecret, requestPage, type WebDeps } from './request-page.js';

/** How much of an error page the model is shown. */
const MAX_ERROR_TEXT = 1_500;

export interface TextPage {
  kind: 'text';
  url: string;
  text: string;
  /** Where in `text` the URL's fragment leads, if anywhere. */
  anchor?: number;
}

/** It is saved in the scratch folder. */
export interface SavedPdf {
  kind: 'pdf';
  url: string;
  path: string;
}

type Page = TextPage | SavedPdf | { kind: 'image'; url: string; image: Image };

export async function readPage(deps: WebDeps, call: CallContext, given: string): Promise<Page> {
  // Before the URL is parsed, which puts a secret in its host into lower case.
  refuseSecret(given, deps.mask);
  const page = await download(given, (url, from) => requestPage(deps, call, url, from));
  const url = page.url.href;
  if (page.status >= 300) {
    const text = deps.mask((await textOf(page, call.signal)) ?? '').slice(0, MAX_ERROR_TEXT);
    throw new Error(`${url} answered with HTTP status ${page.status}.\n${text}`.trim());
  }
  if (isPdf(page.url.pathname, page.bytes)) {
    const path = deps.commands.scratchFile();
    await saveFile(path, page.bytes);
    return { kind: 'pdf', url, path };
  }
  const image = await fitImage(page.url.host, page.bytes);
  if (image) return { kind: 'image', url, image };
  const content = await textOf(page, call.signal);
  if (content === undefined) {
    const what = `${page.contentType || 'no type'}, ${formatSize(page.bytes.length)}`;
    throw new Error(`${url} is a binary file (${what}). Download it with a command.`);
  }
  // Masked as a whole, since an offset could cut a secret into pieces too short to recognise.
  const text = deps.mask(content.replace(ANCHOR, ''));
  const at = content.indexOf(ANCHOR);
  const anchor = at < 0 ? undefined : deps.mask(content.slice(0, at)).length;
  return { kind: 'text', url, text, anchor };
}

/** Markdown for HTML, any other text as it is, and undefined for a binary file. */
async function textOf(
  { url, contentType, bytes }: Download,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!/^text\//i.test(contentType) && !isText(bytes)) return undefined;
  const isHtml = contentType
    ? /^(text\/html|application\/xhtml)/i.test(contentType)
    : /^\s*<(!doctype )?html/i.test(bytes.toString('latin1', 0, 100));
  const encoding = sniffEncoding(isHtml ? bytes : bytes.subarray(0, 3), {
    transportLayerEncodingLabel: /charset="?([\w-]+)/i.exec(contentType)?.[1],
    defaultEncoding: 'utf-8',
  });
  // Without `stream`, Node 20 and 22 decode windows-1252 as Latin-1, which loses quotes and dashes.
  const text = new TextDecoder(encoding).decode(bytes, { stream: true });
  return isHtml ? convertHtml(text, url, signal) : text;
}
