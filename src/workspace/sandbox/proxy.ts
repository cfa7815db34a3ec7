// The sandbox's only way to the network: an HTTP proxy in Tenon's own process.
import type { Server as HttpServer } from 'node:http';
import type { Socket } from 'node:net';
import type { HostRules } from '../web/host-rules.js';
import type { Network } from './sandbox-interface.js';

/** With `fetchRules`, the proxy also makes the requests of `web_fetch`. */
type ProxiedNetwork = Network & { fetchRules?: HostRules };

/** Returns the handler for connections to the proxy. The library loads on the first connection. */
export function proxyHandler(
  network: ProxiedNetwork,
  env: NodeJS.ProcessEnv,
): (socket: Socket) => void {
  let server: Promise<HttpServer> | undefined;
  return (socket) => {
    server ??= createProxy(network, env);
    server.then(
      (proxy) => proxy.emit('connection', socket),
      () => socket.destroy(),
    );
  };
}

async function createProxy(network: ProxiedNetwork, env: NodeJS.ProcessEnv): Promise<HttpServer> {
  const [proxy, parent, addresses] = await Promise.all([
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js'),
    import('@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'),
  ]);
  const http = env.http_proxy ?? env.HTTP_PROXY ?? '';
  const https = env.https_proxy ?? env.HTTPS_PROXY ?? http;
  const noProxy = env.no_proxy ?? env.NO_PROXY ?? '';
  const server = proxy.createHttpProxyServer({
    filter: (_port, host) =>
      parent.isValidHost(host) &&
      network.allows(parent.canonicalizeHost(host) ?? host).catch(() => false),
    parentProxy: parent.resolveParentProxy({ http, https, noProxy }),
    // An allowed name must not lead to this machine, or to a cloud's metadata service.
    lookupFor: addresses.createResolvedAddressGuard().lookupFor,
  });
  const rules = network.fetchRules;
  if (!rules) return server;
  const { FETCH_HEADER, relayFetch } = await import('../web/fetch-relay.js');
  const [forward] = server.listeners('request');
  return server.removeAllListeners('request').on('request', (request, response) => {
    if (request.headers[FETCH_HEADER]) void relayFetch(request, response, { rules, env });
    else forward?.(request, response);
  });
}

/** The variables that lead programs to the proxy at this port of loopback. */
export function proxyVariables(
  port: number,
  ownNames: readonly string[],
  env: NodeJS.ProcessEnv,
): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const usual = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: ownNames.join() };
  // Java ignores those, and takes its home from the user database and not from HOME.
  const java = {
    'http.proxyHost': '127.0.0.1',
    'http.proxyPort': port,
    'https.proxyHost': '127.0.0.1',
    'https.proxyPort': port,
    'aether.connector.http.useSystemProperties': true,
    'user.home': env.HOME,
    'java.io.tmpdir': env.TMPDIR,
  };
  const javaOptions = Object.entries(java).flatMap(([name, value]) =>
    value ? `-D${name}=${/\s/.test(String(value)) ? `"${value}"` : value}` : [],
  );
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, it]) => [name.toUpperCase(), it])),
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_USE_ENV_PROXY: '1',
    JAVA_TOOL_OPTIONS: [...javaOptions, env.JAVA_TOOL_OPTIONS].join(' ').trim(),
  };
}
