import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker } from './masker.js';

const masker = new Masker(Object.entries({ A: 'abab-secret', B: 'secret-xyz-long' }));

test('text is masked the same however it is cut into pieces', () => {
  const piece = fc.constantFrom('ab', 'abab-secret', 'secret', '-xyz-long', '-', ' ', '\n');
  fc.assert(
    fc.property(fc.array(piece), fc.array(fc.nat(60)), (pieces, cuts) => {
      const [text, written] = [pieces.join(''), []];
      const stream = masker.stream((it) => written.push(it));
      for (const [n, end] of [...cuts.sort((a, b) => a - b), text.length].entries())
        stream.push(text.slice(cuts[n - 1] ?? 0, end));
      stream.end();
      expect(written.join('')).toBe(masker.text(text));
    }),
    { numRuns: 500 },
  );
});

test('a key of several lines is masked even when it is shown with line numbers', () => {
  const lines = [
    '-----BEGIN KEY-----',
    'MIIEvQIBADANBgkqhkiG9w0B',
    'AQEFAASCBKcwggSjAgEAAoIB',
    '-----END KEY-----',
  ];
  const shown = new Masker([['PEM', lines.join('\n')]]).value({
    text: lines.map((it, n) => `${n}|${it}`),
  });
  expect(shown.text.slice(1, 3)).toEqual(['1|[secret PEM]', '2|[secret PEM]']);
});

const KEY = 'q7Zp2LmX9vRt4KcW8nYb3HdF6sJg1AeU';
const keyed = new Masker(Object.entries({ KEY, WORD: 'hunter2', PIN: 'x9z' }));
const base64 = (text) => Buffer.from(text).toString('base64');
const secrets = fc
  .tuple(fc.nat(), fc.integer({ min: 16, max: 80 }))
  .map(([n, length]) => createHash('sha512').update(`${n}`).digest('base64').slice(0, length));

test('wrapped Base64 of a file keeps at most a byte at each end of a secret', () => {
  fc.assert(
    fc.property(secrets, fc.nat(120), (secret, before) => {
      const wrapped = base64(`${'#'.repeat(before)}${secret}\n###`).replace(/.{76}/g, '$&\n');
      const left = new Masker([['S', secret]]).text(wrapped).replace(/\[secret S\]|\s|=/g, '');
      expect(left.length).toBeLessThanOrEqual(Math.ceil(((before + 4) * 4) / 3) + 2);
    }),
    { numRuns: 300 },
  );
});

test('any 16 characters of a secret are masked, and 15 are not', () => {
  fc.assert(
    fc.property(secrets, fc.nat(), (secret, n) => {
      const [own, at] = [new Masker([['S', secret]]), n % (secret.length - 15)];
      expect(own.text(`<${secret.slice(at, at + 16)}>`)).toBe('<[secret S]>');
      expect(own.text(secret.slice(at, at + 15))).toBe(secret.slice(at, at + 15));
    }),
  );
});

test('hex, URL, JSON and UTF-16 forms are masked', () => {
  const secret = 'p@ss "wörd"/1';
  const hex = Buffer.from(secret).toString('hex');
  const forms = [
    hex,
    hex.toUpperCase(),
    hex.replace(/..(?!$)/g, '$& '),
    encodeURIComponent(secret),
    JSON.stringify(secret).slice(1, -1),
    [...secret].join('\0'),
  ];
  for (const form of forms) expect(new Masker([['S', secret]]).text(form)).toBe('[secret S]');
});

test('a short value is masked as a whole word, and a tiny one after its name', () => {
  expect(keyed.text('hunter2, hunter22 xhunter2 hunter 2 \\nhunter2')).toBe(
    '[secret WORD], hunter22 xhunter2 hunter 2 \\n[secret WORD]',
  );
  expect(keyed.text('x9z PIN=x9z "PIN": "x9z" PIN=x9zz db://me:x9z@host')).toBe(
    'x9z PIN=[secret PIN] "PIN": "[secret PIN]" PIN=x9zz db://me:[secret PIN]@host',
  );
});

test('a stream cut anywhere masks fragments, encodings and short values as a whole text does', () => {
  const parts = [KEY, KEY.slice(0, 9), KEY.slice(9), base64(KEY), 'hunter2', 'PIN=', 'x9z'];
  const piece = fc.constantFrom(...parts, 'a', ' ', '\n', '\r\n', '😀');
  fc.assert(
    fc.property(
      fc.array(piece, { maxLength: 30 }),
      fc.integer({ min: 1, max: 40 }),
      (all, size) => {
        const [text, written] = [all.join(''), []];
        const stream = keyed.stream((it) => written.push(it));
        for (let at = 0; at < text.length; at += size) stream.push(text.slice(at, at + size));
        stream.end();
        expect(written.join('')).toBe(keyed.text(text));
      },
    ),
    { numRuns: 1000 },
  );
});

test('a stream passes an ordinary line on at once', () => {
  const written = [];
  keyed.stream((it) => written.push(it)).push('Listening on port 3002\n');
  expect(written).toEqual(['Listening on port 3002\n']);
});

test('image data and memo hashes stay as they are', () => {
  const kept = { content: [{ type: 'image', data: base64(KEY) }], memo: { 'file:a': KEY } };
  expect(keyed.value({ ...kept, data: { memo: KEY } })).toEqual({
    ...kept,
    data: { memo: '[secret KEY]' },
  });
});

test('find reports whole forms only', () => {
  expect(keyed.find(Buffer.from(KEY.slice(1)))).toEqual([]);
  expect(keyed.find(Buffer.from(`a${KEY}`))).toEqual([[KEY, 'KEY']]);
});

test('a secret that spans rows of a hex dump is masked in every column', () => {
  const dumps = [
    '00000000: 4e4f 4445 3d31 0a57 4f52 443d 6875 6e74  NODE=1.WORD=hunt\n' +
      '00000010: 6572 320a                                er2.\n',
    '00000000  4e 4f 44 45 3d 31 0a 57  4f 52 44 3d 68 75 6e 74  |NODE=1.WORD=hunt|\n' +
      '00000010  65 72 32 0a                                       |er2.|\n',
    '0000000   W   O   R   D   =   h   u   n   t\n0000011   e   r   2  \\n\n',
  ];
  for (const dump of dumps) expect(keyed.text(dump)).not.toMatch(/68 ?75|65 ?72|h *u *n|e *r *2/);
});
