import { existsSync, readFileSync } from 'node:fs';
import { type Document, isMap, isScalar, parseDocument, YAMLMap } from 'yaml';
import { type Credentials, credentialsFile, readCredentials } from '../models/credentials.js';
import { updateFile } from '../system/update-file.js';
import { settingsFile } from './settings-file.js';

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

/**
 * Sets or removes one of the user's settings, and preserves the rest of the file and its comments.
 */
export function saveSetting(
  home: string,
  key: 'model' | 'server',
  value: string | undefined,
): Promise<void> {
  const file = settingsFile(home);
  return updateFile(file, () => {
    const text = existsSync(file) ? readFileSync(file, 'utf8') : '';
    return value === undefined ? withoutSetting(text, key) : withSetting(text, key, value);
  });
}

export function saveCredentials(added: Credentials): Promise<void> {
  const text = (): string => `${JSON.stringify({ ...readCredentials(), ...added }, null, 2)}\n`;
  return updateFile(credentialsFile(), text);
}

function withSetting(text: string, key: string, value: string): string {
  const document: Document = parseDocument(text);
  // A file with only `---` and comments parses as null, which cannot take a key.
  if (isScalar(document.contents)) {
    const { commentBefore, comment } = document.contents;
    document.contents = Object.assign(new YAMLMap(), { commentBefore, comment });
  }
  document.set(key, value);
  return document.toString(STYLE);
}

function withoutSetting(text: string, key: string): string {
  const document = parseDocument(text);
  const { contents } = document;
  if (!isMap(contents)) return text;
  if (contents.flow) {
    document.delete(key);
    return document.toString(STYLE);
  }
  // Cut the lines out of the text, because `delete` would also remove the comments above the key.
  const pair = contents.items.find((it) => String(it.key) === key);
  if (!pair?.value) return text;
  const start = text.lastIndexOf('\n', pair.key.range[0]) + 1;
  return text.slice(0, start) + text.slice(pair.value.range[2]);
}
