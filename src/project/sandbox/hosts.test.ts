import fc from 'fast-check';
import { expect, test } from 'vitest';
import { entryFor, isListed, problemWithHost } from './hosts.js';

const label = fc.stringMatching(/^[a-z][a-z\d-]{0,8}$/);
const name = fc.array(label, { minLength: 2, maxLength: 4 }).map((labels) => labels.join('.'));

test('the entry that is offered for a host is valid, and allows it however it is spelt', () => {
  fc.assert(
    fc.property(name, (host) => {
      const entry = entryFor(host.toUpperCase());
      expect(problemWithHost(entry)).toBeUndefined();
      expect([host, `${host}.`].every((it) => isListed([entry], it))).toBe(true);
    }),
  );
});

test('an entry allows no host that merely starts or ends like it', () => {
  fc.assert(
    fc.property(name, label, (host, more) => {
      const alike = [more + host, `${host}.${more}.test`, `${more}/.${host}`, `x@${more}.${host}`];
      expect(alike.filter((it) => isListed([host, `*.${host}`], it))).toEqual([]);
      expect(isListed([host], `${more}.${host}`)).toBe(false);
      expect(isListed([`*.${host}`], `${more}.${host}`)).toBe(true);
    }),
  );
});

test.each([
  ['https://api.example.com/v1', 'Give only its name, "api.example.com"'],
  ['localhost:5432', 'Give only its name, "localhost"'],
  ['*', 'Give one name'],
  ['*.com', 'Give one name'],
  ['a.example.com, b.example.com', 'Give one name'],
])('%s is refused with the fix', (entry, fix) => {
  expect(problemWithHost(entry)).toContain(fix);
});
