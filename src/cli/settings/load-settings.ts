import { join } from 'node:path';
import { TenonError } from '../../core/errors.js';
import { stderr } from '../output/terminal.js';
import { readGrants } from './grants.js';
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
  /** Someone at the terminal can be asked to. */
  attended: boolean;
}

/** The user's file and standing approvals, then the project's file, the environment and the flags. */
export async function loadSettings(sources: Sources): Promise<Settings> {
  const { home, root, flags } = sources;
  const folder = join(root, '.tenon');
  const user = await readSettings(home);
  const project = folder === home ? {} : await readSettings(folder);
  const environment = { model: parseModels(process.env.TENON_MODEL) };

  const isModelChosen = (environment.model ?? flags.model) !== undefined;
  const widening = keysNeedingTrust(
    isModelChosen ? { ...project, model: undefined } : project,
    user,
  );
  const isInDoubt = widening.length > 0 && !isTrusted(home, root, project);
  const file = settingsFile(folder);
  if (sources.trust || (isInDoubt && sources.attended && (await askForTrust(file, project)))) {
    await saveTrust(home, root, project);
  } else if (isInDoubt) {
    for (const key of widening) delete project[key];
    const why = 'a project cannot run code or widen your settings until you trust it';
    const fix = 'Read that file, then run: tenon --trust';
    stderr.line(`Ignoring ${widening.join(', ')} in ${file}: ${why}. ${fix}`, 'yellow');
  }
  return mergeSettings(user, readGrants(home, root), project, environment, flags);
}

async function askForTrust(file: string, project: Settings): Promise<boolean> {
  const { confirmOnTerminal } = await import('../approval-prompt.js');
  const lines = Object.entries(project).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const request = {
    action: `Use the settings in ${file}`,
    subject: lines.join('\n'),
    reason: 'They run code or widen your own. You are asked again if they change.',
  };
  return confirmOnTerminal(request, 'Trust them? Type y or n: ').catch(() => {
    throw new TenonError('stopped', 'Interrupted.');
  });
}
