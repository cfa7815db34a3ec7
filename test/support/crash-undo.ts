// A run with many changes to files and to git, and a way to kill its undo in the midst of them.
import { readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { linesWith, modesOf, undoProjectAt } from '../fixtures/undo-project.js';
import { newUser } from './command.js';

const SOURCES = Array.from({ length: 60 }, (_, index) => `src/${index}.txt`);

const SET_UP = `
  for n in {1..30}; do git branch old-$n; done
  git switch -qc wip; echo wip > w; git add w; git commit -qm Wip; git switch -q main; git tag v1
  echo stashed > swapped; git stash -q; echo staged > staged; git add staged; chmod 600 .env`;

const RUN = `
  for file in src/*; do { echo agent; tail -n +2 $file; } > next; mv next $file; done
  rm -r gone swapped .env; mkdir -p new/deep swapped; echo agent | tee new/deep/in swapped/in
  ln -s src link; chmod +x tool; git stash drop -q; git add -A; git commit -qm Agent
  git switch -qc agent; git branch -qD wip; git tag -d v1; git tag v2; git gc -q --prune=now
  git branch -qD old-{1..30}; for n in {1..30}; do git tag new-$n; done`;

/** The folders to watch when a kill is aimed at one of these. Neither undo nor redo removes them. */
export const TARGETS = { files: ['.', 'src', '.git'], refs: ['.git/refs/heads', '.git/refs/tags'] };

export async function projectAfterRun() {
  const sources = Object.fromEntries(SOURCES.map((path) => [path, linesWith({ 15: path })]));
  const others = { '.gitignore': '.env\n', '.env': 'E', 'gone/in': 'G', swapped: 'S', tool: 'T' };
  const user = newUser({ files: { ...sources, ...others } });
  const project = undoProjectAt(user.project, { home: user.tenonHome });
  const state = () => ({
    files: project.files(),
    modes: modesOf(project.root),
    git: project.git(),
    leftovers: readdirSync(join(project.root, '.git'), { recursive: true }).filter((name) =>
      /\.lock$|tmp|temp(?!late)|tenon/i.test(name),
    ),
  });
  project.user(SET_UP);
  const before = state();
  await project.command(RUN);
  await project.changeLog.close();
  return { user, state, sources: SOURCES, stateAfter: { undo: before, redo: state() } };
}

/**
 * Runs `tenon undo` or `tenon redo`, and kills it `delayMs` after it first touches the target.
 * `busyMs` is the time from that first touch to the last.
 */
export async function runTurn(user, direction, target = 'files', delayMs = undefined) {
  const touches = [];
  let timer: NodeJS.Timeout | undefined;
  const onTouch = () => {
    if (touches.push(performance.now()) > 1 || delayMs === undefined) return;
    timer = setTimeout(() => child.kill('SIGKILL'), delayMs);
  };
  const watchers = TARGETS[target].map((folder) => watch(join(user.project, folder), onTouch));
  const { child, done } = user.start([direction]);
  const result = await done;
  clearTimeout(timer);
  for (const watcher of watchers) watcher.close();
  const busyMs = touches.at(-1) - touches[0];
  return { ...result, busyMs, wasKilled: child.signalCode === 'SIGKILL' };
}
