import type { RunOptions } from '../../api/schemas.js';
import { isReadOnlyMode } from '../../coder/modes.js';
import type { RunFinished, RunStarted } from '../../core/events.js';
import { textOf } from '../../core/messages.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { compactThread } from '../../threads/compact-thread.js';
import { definitionsOf, openLibrary } from '../../threads/open-library.js';
import type { OwnedThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import { concludeRun } from '../hosted/conclude.js';
import type { Recorder } from '../hosted/exchange.js';
import { withOwn } from '../hosted/repo-agents.js';
import type { Backend } from './backend.js';

/** A thread, and the store that holds its lease. */
type Holding = { thread: OwnedThread; store: Backend['store'] };

type Start = Omit<RunStarted, 'type'>;

/** Runs a thread's agent on its kind of project. `lent` is a hybrid thread's. */
export async function executeRun(
  { db, models, noProject, workspaces }: Backend,
  {
    thread,
    store,
    start,
    options,
    lent,
  }: Holding & { start: Start; options: RunOptions; lent?: Project },
  run: Run,
): Promise<unknown> {
  const source = await models.sourceFor(await getOrg(db, thread.orgId), thread.userId, options);
  if (start.isAside) return compactThread(source, run);
  const runOn = async (project: Project) =>
    (await openLibrary(project, source, options)).run(start.agent, undefined, run);
  if (thread.kind !== 'hosted') return runOn(lent ?? noProject);
  return workspaces.use(thread, async (workspace) => {
    const first = (await run.events.pending()).find((it) => it.kind === 'message');
    const mayChange = !isReadOnlyMode(start.agent);
    const project = await workspace.prepare(run, store, textOf(first?.content ?? []), mayChange);
    const definitions = async () =>
      withOwn(await definitionsOf(project), await definitionsOf(noProject));
    return runOn({ ...project, definitions });
  });
}

export async function conclude(
  { workspaces }: Backend,
  { thread, store }: Holding,
  ending: RunFinished,
  record: Recorder,
): Promise<void> {
  if (thread.kind !== 'hosted') return;
  await workspaces.use(thread, (workspace) =>
    concludeRun({ thread, store, workspace }, ending, record),
  );
}
