import { startServer } from '../../server/start-server.js';
import { parseModels, type Settings } from '../../settings/settings.js';
import { readSettings } from '../../settings/settings-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { EXIT } from '../exit-code.js';
import { stderr, stdout } from '../output/terminal.js';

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
    reclaimAfterMs: Math.max(1, flags.reclaimAfter) * 3_600_000,
    log: (entry) => stdout.line(JSON.stringify(entry)),
  });
  if (stderr.isInteractive) {
    stderr.line(
      `Tenon is serving at ${server.url}. To let someone in: tenon token create --org ORG --user NAME`,
    );
  }
  let firstAt: number | undefined;
  await new Promise<void>((resolve) => {
    const onSignal = (): void => {
      // A second one does not wait. A wrapper such as npm passes on the one that the terminal has sent.
      if (firstAt !== undefined && Date.now() - firstAt > 500) process.exit(EXIT.stopped);
      firstAt ??= Date.now();
      resolve();
    };
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, onSignal);
  });
  await server.close({ drainMs: flags.drain * 1_000 });
}
