import type { Definitions } from '../core/definitions.js';
import type { ModelChoice } from '../core/model.js';
import type { ProjectOptions } from '../threads/open-project.js';

export type Rules = Pick<
  ProjectOptions,
  'permissions' | 'allow' | 'deny' | 'hosts' | 'passEnv' | 'dirs' | 'checks' | 'checkTimeout'
>;

/** What `tenon web` adds. Its one user owns the machine, so their code may run, and they may be asked for more rights. */
export interface Personal {
  rules: Rules;
  /** Their own checkout. */
  root: string;
  /** The PATH of their shell, which shows where their tools are. The server's own leaves out the project. */
  path: string | undefined;
  /** Read from the user's own checkout and home, and never from a thread's copy. */
  definitions(): Promise<Definitions>;
  /** Tests and stores the choice. */
  chooseModel(choice: { model: string; key?: string }): Promise<ModelChoice>;
}
