// One GET request for `web_fetch`, to a host that is allowed and an address that is safe for it.
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { withDeadline, within } from '../../core/abort.js';
import { type HttpResponse, send } from '../../system/http.js';
import { proxyFor } from '../../system/http-agents.js';
import { HostRefused, type HostRules, withPort } from './host-rules.js';

const LOOKUP_MS = 10_000;
const RESPONSE_S = 30;
const HEADERS = {
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
  'user-agent': 'Mozilla/5.0 (compatible; Tenon)',
};
const LOOPBACK = ['127.0.0.1', '::1'];
/** Where a company's or a home's own machines are. */
const PRIVATE_RANGES = [
  ...['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '192.0.0.0/24'],
  ...['198.18.0.0/15', '240.0.0.0/4', 'fc00::/7', 'fec0::/10', '64:ff9b:1::/48'],
];

/** `restricted` is this machine, a link-local address or a cloud's metadata service. */
type Zone = 'public' | 'private' | 'restricted';
type Resolver = (host: string) => Promise<string[]>;

/** Resolves at the response's headers. Redirects are not followed. */
export async function openUrl(
  url: URL,
  rules: HostRules,
  { env, signal }: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<HttpResponse> {
  const host = await hostOf(url);
  const isProxied = !isLoopbackName(host) && (await proxyFor(url, env)) !== undefined;
  const addresses = await allowedAddresses({ host, port: portOf(url) }, rules, isProxied);
  return get(url, isProxied ? { env, signal } : { addresses, signal });
}

/** Requests a page from a port of this machine's loopback. */
export function openOnLoopback(url: URL, port: number, signal: AbortSignal): Promise<HttpResponse> {
  const moved = Object.assign(new URL(url), { hostname: 'localhost', port });
  return get(moved, { addresses: LOOPBACK, host: url.host, signal });
}

/** The one spelling of a URL's host: `0x7f.1` and `[::ffff:127.0.0.1]` are both `127.0.0.1`. */
export async function hostOf({ hostname }: URL): Promise<string> {
  const { canonicalizeHost, isValidHost } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'
  );
  const host = canonicalizeHost(hostname);
  if (!host || !isValidHost(host)) throw new Error(`${hostname} is not a valid host name.`);
  return host;
}

export function portOf({ port, protocol }: URL): number {
  return Number(port) || (protocol === 'https:' ? 443 : 80);
}

/**
 * The addresses of a host that may be connected to. Nothing is looked up before the host is allowed,
 * because a lookup already sends its name to a stranger's server.
 *
 * A private address needs its host to be allowed by name. A restricted one must itself be, since
 * whoever owns a name can point it anywhere. A question about either is about one port only.
 */
export async function allowedAddresses(
  { host, port }: { host: string; port: number },
  rules: HostRules,
  isProxied: boolean,
  resolve: Resolver = systemResolver,
): Promise<string[]> {
  const requireName = async (why: string, subject = host) => {
    if (![host, subject].some(rules.isNamed)) await rules.requestHost(subject, why);
  };
  const zoneOf = await loadZones();
  if (isLoopbackName(host)) {
    await requireName(
      'It is on this machine, so it must be allowed by name.',
      withPort(host, port),
    );
    return isIP(host) ? [host] : LOOPBACK;
  }
  const isPrivateIp = isIP(host) && zoneOf(host) !== 'public';
  if (!isPrivateIp && !rules.isAllowed(host)) await requireName('It is not an allowed host.');
  const addresses = isIP(host) ? [host] : await resolve(host);
  if (addresses.length === 0) {
    if (!isProxied) throw new Error(`The host ${host} was not found. Check the URL.`);
    await requireName('Only the proxy knows its address, which may be a private one.');
  }
  const unnamed = addresses.filter((it) => zoneOf(it) !== 'public' && !rules.isNamed(it));
  const restricted = unnamed.find((it) => it !== host && zoneOf(it) === 'restricted');
  if (restricted) {
    throw new HostRefused(
      `Refused. ${host} leads to ${restricted}, which is this machine or a link-local or metadata ` +
        'address. Do not work around this. Only allowing that address itself opens it.',
    );
  }
  if (unnamed.length > 0)
    await requireName(
      'It is a private address, so it must be allowed by name.',
      withPort(host, port),
    );
  return addresses;
}

function isLoopbackName(host: string): boolean {
  return /(^|\.)localhost$|^127\.\d+\.\d+\.\d+$|^::1$/.test(host);
}

async function systemResolver(host: string): Promise<string[]> {
  const found = await within(lookup(host, { all: true }), LOOKUP_MS).catch(() => undefined);
  return (found ?? []).map(({ address }) => address);
}

/** Classifies addresses as the sandbox's proxy does, also an IPv4 address inside an IPv6 one. */
async function loadZones(): Promise<(address: string) => Zone> {
  const { createResolvedAddressGuard } = await import(
    '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'
  );
  const passes = (address: string, deniedResolvedAddresses: string[]) =>
    createResolvedAddressGuard({ deniedResolvedAddresses }).permits('any-name', address, 0);
  return (address) => {
    if (!passes(address, [])) return 'restricted';
    return passes(address, PRIVATE_RANGES) ? 'public' : 'private';
  };
}

/** Goes either through the proxy in `env`, or to one of `addresses` without a second lookup. */
function get(
  url: URL,
  route: { env?: NodeJS.ProcessEnv; addresses?: string[]; host?: string; signal: AbortSignal },
): Promise<HttpResponse> {
  const { env = {}, addresses, host = url.host } = route;
  const reason = `${host} did not answer within ${RESPONSE_S} s.`;
  return withDeadline({ ms: RESPONSE_S * 1000, reason, signal: route.signal }, (signal) =>
    send(url, {
      env,
      signal,
      headers: { ...HEADERS, host },
      lookup: addresses && fixed(addresses),
    }),
  );
}

function fixed(addresses: string[]): LookupFunction {
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const [{ address, family } = { address: '', family: 0 }] = found;
  return (_host, { all }, done) =>
    process.nextTick(() => done(null, all ? found : address, family));
}
