// What passes between a thread's branch and the remote, before a run and after it.

import { messageOf } from '../../core/errors.js';
import type { StoredBody } from '../../core/events.js';
import type { Run } from '../../core/run.js';
import { someOf } from '../../core/wording.js';
import type { WorkspaceRepo } from './branch.js';
import type { SandboxSession } from './sandbox-session.js';
import { forgetSetup } from './setup.js';

const INTERIM = 'Save the work so far\n';

export type Recorder = (event: StoredBody) => Promise<void>;

/** Takes in what people have pushed to the branch. Conflicts are the agent's to resolve, if it may. */
export async function pullRemoteCommits(
  { sandbox, masker }: SandboxSession,
  { branch, copy }: WorkspaceRepo,
  run: Run,
  mayChange: boolean,
): Promise<void> {
  const theirs = await branch.fetchNewCommits(run.stopped);
  if (!theirs) return;
  if (await copy.git.idOf('MERGE_HEAD'))
    return run.notify(
      `A merge in ${branch.checkout.repo} is not finished. Resolve its conflicts first.`,
    );
  const { repo } = branch.checkout;
  const before = await branch
    .save(copy, INTERIM, masker)
    .catch((error) => run.notify(messageOf(error)));
  // Only the agent can mend that. The merge then comes with the push.
  if (!before) return;
  const hadOwnChanges = (await copy.git.exec(['diff', '--quiet', 'HEAD'])).code !== 0;
  const conflicts = await branch.mergeRemote(copy, theirs);
  if (hadOwnChanges) await forgetSetup(sandbox);
  if (conflicts.length > 0 && !mayChange) return copy.replaceWith(before);
  const files = someOf(await branch.repository.changed(before, theirs), 50);
  const task = `Merging them left conflicts in ${someOf(conflicts, 50)}. Resolve those first.`;
  await run.record({
    type: 'status.reported',
    text: `Took in what was pushed to ${branch.name} of ${repo}.`,
  });
  await run.notify(
    `People have pushed to your branch of ${repo}. These files may differ now: ${files}. ${conflicts.length > 0 ? task : ''}`.trim(),
  );
}

/** A commit is in the log before it is pushed. */
export async function publishRepo(
  { masker, sandbox }: SandboxSession,
  { branch, copy }: WorkspaceRepo,
  message: string,
  record: Recorder,
): Promise<void> {
  const { checkout, name } = branch;
  const { repo } = checkout;
  const commit = await branch.save(copy, message, masker);
  if (copy.files.leftOut)
    await record({
      type: 'warning.raised',
      text: `Some files of ${repo} are not in the commit: ${copy.files.leftOut}`,
    });
  if (commit === branch.published) return;
  const note = (id: string) =>
    record({
      type: 'changes.saved',
      repo,
      branch: name,
      commit: id,
      added: 0,
      removed: 0,
      ...checkout.lines,
    });
  await note(commit);
  const reconcile = async (theirs: string): Promise<void> => {
    const conflicts = await branch.mergeRemote(copy, theirs);
    await forgetSetup(sandbox);
    if (conflicts.length === 0) return note(await branch.save(copy, INTERIM, masker));
    await copy.replaceWith('HEAD');
    throw new Error(
      `What people have pushed to ${name} of ${repo} conflicts with this run in ${someOf(conflicts, 10)}.`,
    );
  };
  await branch.publish(reconcile).catch((error) => {
    throw new Error(
      `${messageOf(error)}\nThe work is kept on the server. The next run tries again.`,
    );
  });
  await record({ type: 'branch.pushed', repo, branch: name, commit: checkout.pushed ?? commit });
}
