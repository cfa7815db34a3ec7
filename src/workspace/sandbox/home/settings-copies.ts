// A tool's settings name its registry, and often hold the token for it too. The sandbox gets the first.
import { dirname, resolve } from 'node:path';
import { statIfPresent } from '../../files/folders.js';
import { MEGABYTE, plainText, readStart } from '../../files/read.js';

const MAX_FILES = 100;

/** Maven's sections for logins. The sandbox has a proxy of its own, so the user's goes too. */
const XML_SECTION = /<(servers|proxies)>.*?<\/\1>/gs;
const PRIVATE_WORD = 'auth(?!or)|token|pass|secret|key\\b|credential|extraheader|cookie';
const XML_VALUE = new RegExp(`<([\\w.-]*(?:${PRIVATE_WORD})[\\w.-]*)>[^<]*</\\1>`, 'gi');
/** A line that sets such a thing, with the lines that a backslash joins to it. */
const PRIVATE_LINE = new RegExp(
  `^(?![ \\t]*[[<]).*(?:${PRIVATE_WORD}|(?<!go)proxy)[\\w.-]*["']?[ \\t]*[=: ](?:.*\\\\\\n)*.*\\n?`,
  'gim',
);
const LOGIN_IN_URL = /(https?:\/\/)[^\s/]*@/gi;

/** Settings whose value is a path that the tool needs, by what that path is. */
const REFERENCES = {
  files: /^(path|excludesfile|attributesfile|template)$/i,
  certificates: /^(cafile|cainfo|sslcainfo|cert)$/i,
  toolchains: /^hookspath$/i,
  caches: /^(cache|cache-dir|store-dir|storeDir|GOMODCACHE|GOCACHE|localRepository)$/,
};
const REFERENCE = /^[ \t]*<?([\w-]+)[ \t]*[=:>][ \t]*["']?([^\n"'<#;]*[^\s"'<#;])/gm;

export interface SettingsCopies {
  /** The text of each, by its path. */
  files: Record<string, string>;
  /** What they refer to. */
  certificates: string[];
  toolchains: string[];
  caches: string[];
}

/** Copies those of `paths` that exist, and the files that they include. */
export function copySettings(
  paths: readonly string[],
  home: string,
  isShowable: (path: string) => boolean,
): SettingsCopies {
  const copies: SettingsCopies = { files: {}, certificates: [], toolchains: [], caches: [] };
  const queue = new Set(paths);
  for (const path of queue) {
    const text = textOf(path);
    if (text === undefined || Object.keys(copies.files).length >= MAX_FILES) continue;
    copies.files[path] = withoutCredentials(text);
    for (const [, key = '', value = ''] of text.matchAll(REFERENCE)) {
      const kind = Object.entries(REFERENCES).find(([, keys]) => keys.test(key))?.[0];
      if (!kind) continue;
      const target = resolve(dirname(path), value.replace(/^(~|\$\{user\.home\})(?=\/)/, home));
      if (!isShowable(target)) continue;
      if (kind === 'files') queue.add(target);
      else copies[kind as Exclude<keyof SettingsCopies, 'files'>].push(target);
    }
  }
  return copies;
}

export function withoutCredentials(settings: string): string {
  return settings
    .replace(XML_SECTION, '')
    .replace(XML_VALUE, '')
    .replace(LOGIN_IN_URL, '$1')
    .replace(PRIVATE_LINE, '');
}

function textOf(path: string): string | undefined {
  if (!statIfPresent(path)?.isFile()) return undefined;
  try {
    return plainText(readStart(path, MEGABYTE).bytes);
  } catch {
    return undefined;
  }
}
