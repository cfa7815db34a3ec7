// Compares Tenon with a bare loop, and with --peers also with pi, Claude Code and Codex. Linux only.
// Usage: npm run bench -- [--peers] [--rounds 5] [--long-rounds 1]
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { goOffline, install } from '../peers.mjs';
import { makeFolder, makeRepository, median } from '../scratch.mjs';
import { AGENTS } from './agents.mjs';
import { measureRun } from './measure-run.mjs';

const { values: flags } = parseArgs({
  options: {
    peers: { type: 'boolean' },
    rounds: { type: 'string', default: '5' },
    'long-rounds': { type: 'string', default: '1' },
  },
});
const [SHORT, LONG] = [50, 500];

const selected = Object.entries(AGENTS).filter(([, { peer }]) => flags.peers || !peer);
if (flags.peers) {
  for (const [, { peer }] of selected) if (peer) install(peer);
  goOffline();
}

const textOf = (n) =>
  `proof-${n}.\n${'A line of a small file, as most that an agent reads.\n'.repeat(8)}`;
const cwd = makeRepository(
  Object.fromEntries(
    Array.from({ length: LONG }, (_it, n) => [`part-${n % 10}/file-${n}.txt`, textOf(n)]),
  ),
);
const stepsOf = (count, callFor) =>
  Array.from({ length: count }, (_it, n) => ({ call: callFor(n), proof: `proof-${n}.` }));
const reads = (it, count) =>
  stepsOf(count, (n) => it.read(join(cwd, `part-${n % 10}/file-${n}.txt`)));

const SCENARIOS = [
  [
    flags.rounds,
    (it, place) =>
      measureRun(it, place, []).then(({ launch, megabytes }) => ({
        'Launch to first request, ms': launch,
        'Peak memory at start, MB': megabytes,
      })),
  ],
  [
    flags.rounds,
    async (it, place) => ({
      'Read step, ms': median((await measureRun(it, place, reads(it, SHORT))).gaps),
    }),
  ],
  [
    flags.rounds,
    async (it, place) => ({
      'Shell step, ms': median(
        (
          await measureRun(
            it,
            place,
            stepsOf(SHORT, (n) => it.shell(`echo proof-${n}.`)),
          )
        ).gaps,
      ),
    }),
  ],
  [
    flags['long-rounds'],
    (it, place) =>
      measureRun(it, place, reads(it, LONG)).then(({ gaps, megabytes }) => ({
        'Step 500, ms': median(gaps.slice(-SHORT)),
        'Peak memory after 500 steps, MB': megabytes,
      })),
  ],
];

/** By measure, then by agent. Each has a home that a first run has warmed. */
const samples = {};
const places = Object.fromEntries(selected.map(([name]) => [name, { cwd, home: makeFolder() }]));
for (const [name, it] of selected) await measureRun(it, places[name], reads(it, 1));
for (const [rounds, run] of SCENARIOS) {
  for (let round = 0; round < Number(rounds); round++) {
    for (const [name, it] of round % 2 ? selected.toReversed() : selected) {
      for (const [measure, value] of Object.entries(await run(it, places[name]))) {
        samples[measure] ??= {};
        samples[measure][name] = [...(samples[measure][name] ?? []), value];
      }
    }
  }
}

const names = selected.map(([name]) => name);
const peers = selected.filter(([, { peer }]) => peer).map(([name]) => name);
const figure = (measure, name) => median(samples[measure][name]);
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
row('', ...names, ...(flags.peers ? ['Tenon ÷ the best peer'] : []));
row(...Array(names.length + (flags.peers ? 2 : 1)).fill('---'));
for (const measure of Object.keys(samples)) {
  const ratio = flags.peers
    ? [(figure(measure, 'Tenon') / Math.min(...peers.map((it) => figure(measure, it)))).toFixed(2)]
    : [];
  row(
    measure,
    ...names.map((it) => figure(measure, it)).map((it) => it.toFixed(it < 20 ? 1 : 0)),
    ...ratio,
  );
}
if (flags.peers)
  console.log(
    `\nA shell step in the sandbox ÷ Codex's: ${(figure('Shell step, ms', 'Tenon, sandboxed') / figure('Shell step, ms', 'Codex, sandboxed')).toFixed(2)}`,
  );
// Last, since the tokenizer's tables would slow this process down.
const { tokens, extending } = await (await import('./prompt.mjs')).measurePrompt(
  places.Tenon,
  reads(AGENTS.Tenon, 3),
);
console.log(
  `\nSystem prompt and tools: ${tokens} tokens. Requests that extend the one before: ${100 * extending}%`,
);
