// The other agents, from npm. They call home, so they are run only where there is nothing but loopback.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const PACKAGES = {
  pi: '@earendil-works/pi-coding-agent@1.11.0',
  claude: '@anthropic-ai/claude-code@2.1.358',
  codex: '@openai/codex@0.177.3',
};

export const PEERS = process.env.PEERS_DIR ?? join(tmpdir(), 'tenon-peers');

/** pi needs Node 22.19 or later. */
const PI_NODE = process.env.PI_NODE ?? process.execPath;

export const fileOf = (peer, path) => join(PEERS, peer, 'node_modules', path);

export const isInstalled = (peer) => existsSync(fileOf(peer, '.package-lock.json'));

/** Install scripts are skipped, because they would start the agents. */
export function install(peer) {
  if (isInstalled(peer)) return;
  mkdirSync(join(PEERS, peer), { recursive: true });
  execFileSync(
    'npm',
    [
      'install',
      '--prefix',
      join(PEERS, peer),
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
      PACKAGES[peer],
    ],
    { stdio: ['ignore', 2, 2] },
  );
}

export const isOffline = () =>
  readFileSync('/proc/net/route', 'utf8').trim().split('\n').length === 1;

/** Runs this program again in a network of its own, unless it is in one, and then exits. */
export function goOffline() {
  if (isOffline()) return;
  const flags = process.getuid() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  const { status } = spawnSync(
    'unshare',
    [
      ...flags,
      'sh',
      '-c',
      'PATH=$PATH:/sbin:/usr/sbin ip link set lo up && exec "$@"',
      'sh',
      ...process.argv,
    ],
    { stdio: 'inherit' },
  );
  process.exit(status ?? 1);
}

/** How to start pi on an OpenAI-compatible server. `files` go into its home. */
export function piOn({ baseUrl, model, contextWindow }, ...args) {
  const providers = {
    own: {
      api: 'openai-completions',
      baseUrl,
      apiKey: 'none',
      models: [{ id: model, contextWindow }],
    },
  };
  return {
    argv: [
      PI_NODE,
      fileOf('pi', '@earendil-works/pi-coding-agent/dist/bundle/cli.js'),
      '--model',
      `own/${model}`,
      ...args,
    ],
    env: { PI_OFFLINE: '1', PI_SKIP_VERSION_CHECK: '1', PI_TELEMETRY: '0' },
    files: { '.pi/agent/models.json': JSON.stringify({ providers }) },
  };
}
