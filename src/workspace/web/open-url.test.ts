// These tests only decide on addresses. They look nothing up, and connect to nothing.
import { expect, test, vi } from 'vitest';
import { isListed, isNamed } from '../../project/sandbox/hosts.js';
import { HostRefused, withPort } from './host-rules.js';
import { allowedAddresses, hostOf } from './open-url.js';

const PUBLIC = '203.0.113.7';
const PRIVATE = [
  '10.0.0.5',
  '172.31.0.1',
  '192.168.1.1',
  '100.64.0.1',
  'fd12::1',
  '::ffff:10.0.0.5',
  '64:ff9b::a00:5',
];
const RESTRICTED = [
  '127.0.0.1',
  '::1',
  '0.0.0.0',
  '169.254.169.254',
  '::ffff:a9fe:a9fe',
  '100.100.100.200',
  'fe80::1',
  'fd00:ec2::254',
];

/** Nobody answers a question. The entry `*` stands for full permissions. */
function decide(host, entries, addresses, isProxied = false) {
  const rules = {
    isAllowed: (it) => entries.includes('*') || isListed(entries, it),
    isNamed: (it) => isNamed(entries, it),
    requestHost: (it, why) => Promise.reject(new HostRefused(`Asked for ${it}. ${why}`)),
  };
  return allowedAddresses(
    { host, port: 80 },
    rules,
    isProxied,
    typeof addresses === 'function' ? addresses : async () => addresses,
  );
}

test('looks up no host that is not allowed', async () => {
  const resolve = vi.fn();
  await expect(decide('a.example', [], resolve)).rejects.toThrow(/Asked for a.example/);
  expect(resolve).not.toHaveBeenCalled();
});

test.each(['*', '*.docs.example', 'a.docs.example'])(
  '%s allows a public address',
  async (entry) => {
    expect(await decide('a.docs.example', [entry], [PUBLIC])).toEqual([PUBLIC]);
  },
);

test.each(PRIVATE)('the private address %s needs its host to be named', async (address) => {
  for (const isProxied of [false, true]) {
    const refused = decide('a.corp.example', ['*', '*.corp.example'], [PUBLIC, address], isProxied);
    await expect(refused).rejects.toThrow(/Asked for a.corp.example.*private/);
  }
  expect(await decide('a.corp.example', ['a.corp.example'], [address])).toEqual([address]);
});

test.each(RESTRICTED)('no name may lead to %s, unless that address is named', async (address) => {
  for (const isProxied of [false, true]) {
    const refused = decide('a.example', ['a.example'], [PUBLIC, address], isProxied);
    await expect(refused).rejects.toThrow(`a.example leads to ${address}`);
  }
  expect(await decide('a.example', ['a.example', address], [address])).toEqual([address]);
});

test.each([
  ['2130706433', '127.0.0.1'],
  ['0x7f.1', '127.0.0.1'],
  ['0177.0.0.1.', '127.0.0.1'],
  ['[::ffff:127.0.0.1]', '127.0.0.1'],
  ['[0:0::1]', '::1'],
  ['0', '0.0.0.0'],
  ['ⓛocalhost.', 'localhost'],
  ['app.localhost', 'app.localhost'],
  ['[::ffff:a9fe:a9fe]', '169.254.169.254'],
  ['012.0.0.1', '10.0.0.1'],
])('even full permissions ask for %s, as %s', async (spelling, host) => {
  expect(await hostOf(new URL(`http://${spelling}/`))).toBe(host);
  await expect(decide(host, ['*'], [PUBLIC])).rejects.toThrow(`Asked for ${withPort(host, 80)}.`);
});

test('a host that only the proxy can look up must be named', async () => {
  await expect(decide('a.example', ['*'], [], true)).rejects.toThrow(/Asked.*Only the proxy/);
  expect(await decide('a.example', ['a.example'], [], true)).toEqual([]);
  await expect(decide('a.example', ['a.example'], [])).rejects.toThrow(/was not found/);
});
