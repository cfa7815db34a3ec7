// TENON_TEST_KILLS=1000 makes the long run, and TENON_TEST_SEED picks other instants.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { textOf } from '../src/core/messages.js';
import { eventually, jsonLines, newUserWithModel } from './support/command.js';
import { follow, phaseAfter, pickInstant, seededRandom } from './support/crash-instants.js';
import { trackProcesses } from './support/crash-processes.js';
import { ANSWER, CALLS, EFFECTS, FILES, replyTo } from './support/crash-script.js';
import { projectAfterRun, runTurn, TARGETS } from './support/crash-undo.js';
import { makeFolder } from './support/folders.js';
import { requireProgram } from './support/programs.js';
import { call, count, ofType } from './support/runs.js';
import { requireSandbox } from './support/sandbox.js';
import { openTerminal } from './support/terminal.js';

const KILLS = Number(process.env.TENON_TEST_KILLS ?? 5);
const SEED = process.env.TENON_TEST_SEED ?? 1;
const MAX_KILLS_OF_A_THREAD = 3;
const EXIT_USAGE = 2;
const READ_ONLY = ['read_file', 'list_directory'];

const exported = async ({ tenon }) => jsonLines((await tenon('threads', 'export', 's')).stdout);

async function newThread(permissions, script = replyTo) {
  const processes = trackProcesses();
  const user = await newUserWithModel(script, { files: FILES, env: processes.env });
  const flags = ['--json', '--session', 's', '--permissions', permissions];
  return { user, processes, start: (...task) => user.start([...flags, ...task]) };
}

/** Runs the script undisturbed, which must work in full, and gives the times between its events. */
async function rehearse(permissions) {
  const thread = await newThread(permissions, async (request) => {
    const reply = replyTo(request);
    // Unless the job's grandchild can be seen, "no process is left" would prove nothing.
    if (!reply.calls) await eventually(() => expect(running()).toContain('sleep 601'));
    return reply;
  });
  const running = thread.processes.commands;
  const { code, stderr, events, gaps } = await follow(thread.start('Go'));
  expect(code, stderr).toBe(0);
  expect(ofType(events, 'tool.finished').filter(({ result }) => result.isError)).toEqual([]);
  await expectIntact(thread, events);
  return gaps;
}

/** Takes a thread to its end as a user would, starting Tenon again after each kill. */
async function runThroughKills(thread, kills, instantAfter) {
  const printed = [];
  const phases = [];
  let task = ['Go'];
  for (;;) {
    const instant = phases.length < kills ? instantAfter(printed.at(-1)?.seq ?? 0) : undefined;
    const { code, stderr, events, wasKilled } = await follow(thread.start(...task), instant);
    printed.push(...events);
    if (wasKilled) {
      phases.push(phaseAfter(events.at(-1)));
      task = [];
    } else if (code === EXIT_USAGE && task.length === 0) {
      // Nothing to resume: the kill came after the run's end, or before its message was stored.
      if ((await exported(thread.user)).length > 0) return { printed, phases };
      task = ['Go'];
    } else {
      // A thread that was still locked would have been refused.
      expect(code, stderr).toBe(0);
      return { printed, phases };
    }
  }
}

async function expectIntact({ user, processes }, printed) {
  const stored = await exported(user);
  expectWholeLog(stored, printed);
  expectEachCallOnce(stored);
  expectEachEffectOnce(stored, user.project);
  expect(user.requests.flatMap(({ violations }) => violations)).toEqual([]);
  await eventually(() => expect(processes.commands()).toEqual([]));
}

function expectWholeLog(stored, printed) {
  expect(stored.map(({ seq }) => seq)).toEqual(stored.map((_, index) => index + 1));
  expect(printed.map(({ seq }) => stored[seq - 1])).toEqual(printed);
  const runs = [...new Set(stored.map(({ runId }) => runId))];
  expect(ofType(stored, 'run.finished').map(({ runId }) => runId)).toEqual(runs);
  expect(ofType(stored, 'message.received')).toHaveLength(1);
  expect(stored.at(-1)).toMatchObject({ type: 'run.finished', status: 'completed', text: ANSWER });
}

function expectEachCallOnce(stored) {
  const idsOf = (events) => events.map(({ callId, id }) => callId ?? id).sort();
  const changing = (events) => events.filter(({ name }) => !READ_ONLY.includes(name));
  const finished = ofType(stored, 'tool.finished');
  expect(idsOf(finished)).toEqual(idsOf(CALLS));
  expect(idsOf(changing(ofType(stored, 'tool.started')))).toEqual(idsOf(changing(CALLS)));
  for (const { name, result } of finished.filter(({ result }) => result.isError)) {
    expect(READ_ONLY).not.toContain(name);
    expect(textOf(result.content)).toContain('outcome is unknown');
  }
}

function expectEachEffectOnce(stored, project) {
  const files = readdirSync(project).filter((name) => name.endsWith('.txt'));
  const written = files.map((name) => readFileSync(join(project, name), 'utf8')).join('');
  for (const id of EFFECTS) {
    const { result } = ofType(stored, 'tool.finished').find(({ callId }) => callId === id);
    expect(result.isError ? [0, 1] : [1], id).toContain(count(written, `${id}\n`));
  }
}

function tally(phases) {
  const distinct = [...new Set(phases)].sort();
  return distinct.map((phase) => `${phase} ${phases.filter((it) => it === phase).length}`);
}

test.for(['full', 'workspace'])(
  `${KILLS} kills at random instants lose no event, repeat no effect and leave no process (%s)`,
  { timeout: 120_000 + KILLS * 30_000 },
  async (permissions, context) => {
    if (process.platform === 'linux') requireProgram(context, 'setsid', 'true');
    if (permissions === 'workspace') await requireSandbox(context);
    const gaps = await rehearse(permissions);
    const random = seededRandom(`${SEED}:${permissions}`);
    const instantAfter = (stored) => pickInstant(random, gaps, stored);

    const hit = [];
    while (hit.length < KILLS) {
      const kills = Math.min(KILLS - hit.length, Math.ceil(random() * MAX_KILLS_OF_A_THREAD));
      const thread = await newThread(permissions);
      const { printed, phases } = await runThroughKills(thread, kills, instantAfter);
      hit.push(...phases);
      await expectIntact(thread, printed).catch((error) => {
        error.message += `\nKilled ${phases.join(', then ')}, with seed ${SEED}.`;
        throw error;
      });
    }
    console.info(`${hit.length} kills (${permissions}): ${tally(hit).join(', ')}`);
  },
);

const OPPOSITE = { undo: 'redo', redo: 'undo' };

/** How far an undo or a redo had come, judged by the state that its kill left. */
function progressOf(state, from, to) {
  if (isDeepStrictEqual(state, from)) return 'before any change';
  if (isDeepStrictEqual(state, to)) return 'after the last change';
  const isBetween = (read) => [from, to].every((it) => !isDeepStrictEqual(read(it), read(state)));
  if (isBetween(({ git }) => git.refs)) return 'amid the refs';
  return isBetween(({ files }) => files) ? 'amid the files' : 'between two changes';
}

test(`${KILLS} kills of undo and redo leave nothing half done, and lose no later edit`, {
  timeout: 120_000 + KILLS * 30_000,
}, async () => {
  const { user, state, sources, stateAfter } = await projectAfterRun();
  const random = seededRandom(`${SEED}:undo`);
  const busyMs = {};
  for (const target of Object.keys(TARGETS)) {
    for (const direction of ['undo', 'redo']) {
      const rehearsal = await runTurn(user, direction, target);
      expect(rehearsal.code, rehearsal.stderr).toBe(0);
      expect(state()).toEqual(stateAfter[direction]);
      busyMs[direction + target] = rehearsal.busyMs;
    }
  }

  const hit = [];
  for (let direction = 'undo'; hit.length < KILLS; ) {
    const story = [];
    // A second kill lands in the repair of the first.
    for (let kills = random() < 0.2 ? 2 : 1; kills > 0 && hit.length < KILLS; kills--) {
      const target = random() < 0.5 ? 'files' : 'refs';
      const aim = direction + target;
      const turn = await runTurn(user, direction, target, random() * busyMs[aim]);
      if (!turn.wasKilled) break;
      hit.push(progressOf(state(), stateAfter[OPPOSITE[direction]], stateAfter[direction]));
      // The rehearsal may have been slower than the machine is now.
      busyMs[aim] *= hit.at(-1) === 'after the last change' ? 0.8 : 1.03;
      story.push(`${direction} killed ${hit.at(-1)}`);
    }
    const path = sources[Math.floor(random() * sources.length)];
    const edit = random() < 0.4 ? 'mine\n' : '';
    if (edit) appendFileSync(join(user.project, path), edit);

    const next = random() < 0.5 ? direction : OPPOSITE[direction];
    const { stdout, stderr } = await runTurn(user, next);
    const expected = stateAfter[next];
    const about = `Seed ${SEED}: ${story}, then ${next}, which said:\n${stdout}${stderr}`;
    expect(readFileSync(join(user.project, path), 'utf8'), about).toBe(expected.files[path] + edit);
    if (edit) writeFileSync(join(user.project, path), expected.files[path]);
    expect(state(), about).toEqual(expected);
    direction = OPPOSITE[next];
  }
  console.info(`${hit.length} kills of undo and redo: ${tally(hit).join(', ')}`);
});

test('a pending approval survives kill -9: it is asked again, and the call runs once', async (context) => {
  const user = await newUserWithModel(
    [call('run_command', { command: 'echo ran >> log.txt' }), { text: ANSWER }],
    { files: FILES },
  );
  const log = () => readFileSync(join(user.project, 'log.txt'), 'utf8');
  const pidFile = join(makeFolder(), 'pid');
  const { shows, tmux } = openTerminal(context, user, {
    args: ['--session', 's', '--permissions', 'ask'],
    launcher: `sh -c 'echo $$ > "$0"; exec "$@" Go' '${pidFile}' "$@"; echo RESUMING; "$@"`,
  });

  await shows('Allow it?');
  process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGKILL');
  await shows(/RESUMING.*echo ran >> log\.txt.*Allow it\?/s);
  expect(log()).toBe('');

  tmux('send-keys', 'y', 'Enter');
  await shows(/All done\..*exit 0/s);
  expect(log()).toBe('ran\n');
  expect(user.requests).toHaveLength(2);
  expect(ofType(await exported(user), 'approval.answered')).toHaveLength(1);
});
