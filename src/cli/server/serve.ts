import { startServer } from '../../server/start-server.js';
import { parseModels, type Settings } from '../../settings/settings.js';
import { readSettings } from '../../settings/settings-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { stderr, stdout } from '../output/terminal.js';
import { untilSignal } from './until-signal.js';

export interface ServeFlags extends Pick<Settings, 'model' | 'contextWindow'> {
  host: string;
  port: number;
  pauseAfter: number;
  drain: number;
  reclaimAfter: number;
}

/** `tenon serve`. It reads the user's own settings, and none of the folder that it is started in. */
export async function serve(flags: ServeFlags): Promise<void> {
  const settings = await readSettings(tenonHome());
  const server = await startServer({
    host: flags.host,
    port: flags.port,
    model: flags.model ?? parseModels(process.env.TENON_MODEL) ?? settings.model,
    contextWindow: flags.contextWindow ?? settings.contextWindow,
    pauseAfterMs: flags.pauseAfter * 1_000,
    reclaimAfterMs: Math.max(60_000, flags.reclaimAfter * 3_600_000),
    log: (entry) => stdout.line(JSON.stringify(entry)),
  });
  if (stderr.isInteractive) {
    stderr.line(
      `Tenon is serving its web app and API at ${server.url}. To let someone in: tenon token create --org ORG --user NAME`,
    );
  }
  await untilSignal();
  await server.close({ drainMs: flags.drain * 1_000 });
}
