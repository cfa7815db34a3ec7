// Chooses the HTTP agent for a request: direct or through a proxy, with keep-alive connections.
import type { Agent } from 'node:http';
import { withEnvironment } from './with-environment.js';

// An idle socket does not hold the process open. It is closed before most servers would close it.
const POOL = { keepAlive: true, timeout: 30_000 };

const agents = new Map<string, Agent>();

export function transportFor(url: URL): Pick<typeof import('node:http'), 'request' | 'Agent'> {
  // An `import` of either module would load undici too, on Node 22 and later.
  return process.getBuiltinModule(url.protocol === 'https:' ? 'node:https' : 'node:http');
}

export async function proxyFor(url: URL, env: NodeJS.ProcessEnv): Promise<URL | undefined> {
  const names = [url.protocol.replace(':', '_proxy'), 'all_proxy'];
  if (!names.some((name) => variable(env, name))) return undefined;

  const { getProxyForUrl } = await import('proxy-from-env');
  const proxy = withEnvironment(asCurlReads(env), () => getProxyForUrl(url.href));
  if (!proxy) return undefined;
  if (URL.canParse(proxy) && /^https?:/i.test(proxy)) return new URL(proxy);
  throw new Error('the proxy in HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must be an http(s):// URL');
}

export async function agentFor(url: URL, proxy: URL | undefined): Promise<Agent> {
  const route = `${url.protocol} ${proxy?.href}`;
  const agent = agents.get(route) ?? (await createAgent(url, proxy));
  agents.set(route, agent);
  return agent;
}

async function createAgent(url: URL, proxy: URL | undefined): Promise<Agent> {
  if (!proxy) return new (transportFor(url).Agent)(POOL);
  return url.protocol === 'https:'
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, POOL)
    : new (await import('http-proxy-agent')).HttpProxyAgent(proxy, POOL);
}

/** A proxy without a scheme speaks HTTP, and `example.com` in NO_PROXY covers its subdomains. */
function asCurlReads(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const proxies = ['http_proxy', 'https_proxy', 'all_proxy'].map((name) => [
    name,
    variable(env, name).replace(/^(?!.*:\/\/)(?=.)/, 'http://'),
  ]);
  const exempt = variable(env, 'no_proxy').replace(/(?<=^|[,\s])\w[^,\s]*/g, '$&,.$&');
  return { ...Object.fromEntries(proxies), no_proxy: exempt };
}

function variable(env: NodeJS.ProcessEnv, name: string): string {
  return env[name] || env[name.toUpperCase()] || '';
}
