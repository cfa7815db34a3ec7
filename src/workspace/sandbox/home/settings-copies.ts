// Copies tools' settings files for the sandbox. A copy keeps the registry's URL, and drops its token.
import { dirname, resolve } from 'node:path';
import { SECRET_NAME, SECRET_VALUE } from '../../../core/secret-patterns.js';
import { orElse } from '../../../system/or-else.js';
import { statIfPresent } from '../../files/folders.js';
import { MEGABYTE, plainText, readStart } from '../../files/read.js';

const MAX_FILES = 100;

/** Maven's sections for logins. The sandbox has a proxy of its own, so the user's goes too. */
const XML_SECTION = /<(servers|proxies)>.*?<\/\1>/gs;
const PRIVATE_NAME =
  /auth(?!or)|token|pass|secret|key$|credential|extraheader|cookie|(?<!go)proxy/i;
const XML_VALUE = /<([\w.-]+)>(?:<!\[CDATA\[.*?\]\]>|[^<]*)<\/\1>/gs;
/** The name that a line sets, perhaps in a comment or after npm's `//registry/:`, and its value. */
const SETTING =
  /^([ \t]*)[#;\s-]*["']?(?:\/\/\S*?:(?=_))?:?([\w./@-]+)["']?(?:[ \t]*[=:]|[ \t])[ \t]*(.*)/;
/** A value in a table on one line, as in `corp = { token = "…" }`. */
const INLINE_VALUE = /(?<=[{,]\s*)([\w"'-]+)(\s*[=:]\s*)(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s,{}]+)/g;
/** A user and password in any address, a token as the user, and conda's token in a path. */
const LOGIN_IN_URL =
  /(?<=:\/\/)[^\s/:@]*:[^\s/]*@|(?<=https?:\/\/)[^\s/]*@|(?<=:\/\/[^\s/]+)\/t\/[\w-]+/gi;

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
  const lines = settings
    .replace(XML_SECTION, '')
    .replace(XML_VALUE, (element, name) => (PRIVATE_NAME.test(name) ? '' : element))
    .replace(LOGIN_IN_URL, '')
    .split(/\r\n?|\n/);
  const kept: string[] = [];
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    const [, indent = '', name = '', value = ''] = SETTING.exec(line) ?? [];
    const isPrivate =
      PRIVATE_NAME.test(name) ||
      SECRET_NAME.test(name) ||
      SECRET_VALUE.test(value.replace(/^["']/, ''));
    if (isPrivate) dropRestOfValue(value.trim(), indent, lines);
    else
      kept.push(
        line.replace(INLINE_VALUE, (all, key, sign) =>
          PRIVATE_NAME.test(key) ? `${key}${sign}""` : all,
        ),
      );
  }
  return kept.join('\n');
}

/** Removes a value's continuation lines from `lines`: in YAML, in TOML, or after a backslash. */
function dropRestOfValue(value: string, indent: string, lines: string[]): void {
  const quotes = /^("{3}|'{3})(?!.*\1)/.exec(value)?.[1];
  if (quotes) lines.splice(0, lines.findIndex((it) => it.includes(quotes)) + 1 || lines.length);
  else if (value.endsWith('\\')) dropRestOfValue(lines.shift()?.trim() ?? '', indent, lines);
  else if (/^([>|][+-]?)?$/.test(value)) {
    while (lines[0]?.startsWith(indent) && /^\s/.test(lines[0].slice(indent.length))) lines.shift();
  }
}

function textOf(path: string): string | undefined {
  if (!statIfPresent(path)?.isFile()) return undefined;
  return orElse(undefined, () => plainText(readStart(path, MEGABYTE).bytes));
}
