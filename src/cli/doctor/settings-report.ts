import { DEFAULT_MAX_STEPS } from '../../coder/coder.js';
import type { SettingsLayer } from '../../settings/load-settings.js';
import type { Settings } from '../../settings/settings.js';
import type { Line } from '../output/terminal.js';

/** How to display each setting when no source sets it. */
const DEFAULTS: Record<keyof Settings, string> = {
  model: 'the first provider that is set up',
  providers: 'none',
  webSearch: 'false',
  effort: 'medium, for a model that is known to reason',
  permissions: 'workspace',
  allow: 'none',
  deny: 'none',
  hosts: 'none',
  passEnv: 'none',
  dirs: 'none',
  noUndo: 'none',
  checks: 'detected',
  checkTimeout: '600',
  codeRunner: 'sandbox',
  maxSteps: String(DEFAULT_MAX_STEPS),
  maxCost: 'no limit',
  contextWindow: "the model's own",
  server: 'none',
  mcpServers: 'none',
};

const CUMULATIVE = ['allow', 'deny', 'hosts', 'passEnv', 'dirs', 'noUndo', 'mcpServers'];

/** Lists each setting with the source that wins. A cumulative setting lists every source. */
export function describeSettings(layers: readonly SettingsLayer[]): Line[] {
  return (Object.keys(DEFAULTS) as (keyof Settings)[]).flatMap((key): Line[] => {
    const stated = layers.flatMap(({ source, settings }) => {
      const value = settings[key];
      // The configuration of an MCP server or a provider may hold tokens, so only its name is shown.
      const words =
        key === 'mcpServers' || key === 'providers'
          ? Object.keys(value ?? {})
          : [value ?? []].flat();
      const isStated = words.length > 0 || (key === 'checks' && value !== undefined);
      return isStated ? `${words.join(', ') || 'none'}  (${source})` : [];
    });
    const name = `  ${key.padEnd(14)}`;
    if (stated.length === 0) return [[`${name} ${DEFAULTS[key]}  (default)`, 'dim']];
    return (CUMULATIVE.includes(key) ? stated : stated.slice(-1)).map((it) => [`${name} ${it}`]);
  });
}
