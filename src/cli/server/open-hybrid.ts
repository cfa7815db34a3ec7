import type { RunOptions } from '../../api/schemas.js';
import { codeOf } from '../../core/errors.js';
import type { ProjectThreads } from '../../core/threads.js';
import { HybridThreads } from '../../threads/hybrid/hybrid-threads.js';
import { openProject, type ProjectOptions } from '../../threads/open-project.js';
import { stderr } from '../output/terminal.js';
import { clientFor, type Login } from './connect.js';

/** Fails if the server lacks a model that a flag names. A model from the settings falls back to the server's default. */
export async function openHybrid(
  login: Login,
  project: ProjectOptions,
  given?: RunOptions,
): Promise<ProjectThreads> {
  const client = clientFor(login, given?.attended);
  const named = (name?: string) => client.request('getModel', { query: { name } });
  const runs = { ...given };
  try {
    if (runs.model) await named(runs.model.join());
  } catch (error) {
    if (runs.chosen?.model || codeOf(error) !== 'usage') throw error;
    const { id } = await named();
    stderr.line(`The server does not offer ${runs.model?.join(', ')}, so it uses ${id}.`, 'yellow');
    Object.assign(runs, { model: undefined, contextWindow: undefined });
  }
  return new HybridThreads({ client, runs, openProject: () => openProject(project) });
}
