import { join } from 'node:path';
import { mergeSettings, parseModels, type Settings } from './settings.js';
import { readSettings, settingsFile } from './settings-file.js';
import { isTrusted, keysNeedingTrust, saveTrust } from './trust.js';

interface Sources {
  home: string;
  /** The project's root. */
  root: string;
  flags: Settings;
  /** Trust the project's settings as they are now. */
  trust: boolean;
}

/** The user's file, then the project's, then the environment, then the flags. */
export async function loadSettings(
  sources: Sources,
): Promise<{ settings: Settings; warning?: string }> {
  const { home, root, flags } = sources;
  const folder = join(root, '.tenon');
  const user = await readSettings(home);
  const project = folder === home ? {} : await readSettings(folder);
  const environment = { model: parseModels(process.env.TENON_MODEL) };

  if (sources.trust) await saveTrust(home, root, project);
  const isModelChosen = (environment.model ?? flags.model) !== undefined;
  const widening = keysNeedingTrust(
    isModelChosen ? { ...project, model: undefined } : project,
    user,
  );
  if (widening.length === 0 || isTrusted(home, root, project)) {
    return { settings: mergeSettings(user, project, environment, flags) };
  }
  const tightening = { ...project };
  for (const key of widening) delete tightening[key];
  return {
    settings: mergeSettings(user, tightening, environment, flags),
    warning:
      `Ignoring ${widening.join(', ')} in ${settingsFile(folder)}: a project cannot widen your ` +
      'settings until you trust it. Read that file, then run: tenon --trust',
  };
}
