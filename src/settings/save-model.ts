import { existsSync, readFileSync } from 'node:fs';
import { parseDocument } from 'yaml';
import { type Credentials, credentialsFile, readCredentials } from '../models/credentials.js';
import { settingsFile } from './settings-file.js';
import { updateFile } from './update-file.js';

/** Makes a model the user's default. The rest of their settings stay, comments included. */
export function saveModel(home: string, model: string): Promise<void> {
  const file = settingsFile(home);
  return updateFile(file, () => {
    const document = parseDocument(existsSync(file) ? readFileSync(file, 'utf8') : '');
    document.set('model', model);
    return document.toString({ lineWidth: 0, flowCollectionPadding: false });
  });
}

export function saveCredentials(added: Credentials): Promise<void> {
  const text = (): string => `${JSON.stringify({ ...readCredentials(), ...added }, null, 2)}\n`;
  return updateFile(credentialsFile(), text);
}
