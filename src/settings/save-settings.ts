import { existsSync, readFileSync } from 'node:fs';
import { isMap, parseDocument } from 'yaml';
import { type Credentials, credentialsFile, readCredentials } from '../models/credentials.js';
import { updateFile } from '../system/update-file.js';
import { settingsFile } from './settings-file.js';

/** Sets or removes one of the user's settings. The rest stay, comments included. */
export function saveSetting(
  home: string,
  key: 'model' | 'server',
  value: string | undefined,
): Promise<void> {
  const file = settingsFile(home);
  return updateFile(file, () => {
    const document = parseDocument(existsSync(file) ? readFileSync(file, 'utf8') : '');
    if (value === undefined) document.delete(key);
    else document.set(key, value);
    // An empty map would be written as `{}`, to which nobody could add a line.
    if (isMap(document.contents) && document.contents.items.length === 0) return '';
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  });
}

export function saveCredentials(added: Credentials): Promise<void> {
  const text = (): string => `${JSON.stringify({ ...readCredentials(), ...added }, null, 2)}\n`;
  return updateFile(credentialsFile(), text);
}
