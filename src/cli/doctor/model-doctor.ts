import { messageOf } from '../../core/errors.js';
import { addUsage, NO_USAGE } from '../../core/usage.js';
import { effortFor, type ModelFacts } from '../../models/facts.js';
import { ProviderModel } from '../../models/provider-model.js';
import type { Settings } from '../../settings/settings.js';
import type { Place } from '../../workspace/paths.js';
import { cliSettings } from '../cli-settings.js';
import { EXIT } from '../exit-code.js';
import { describeCount, describeUsage } from '../output/describe.js';
import { type Line, stderr, stdout } from '../output/terminal.js';
import { modelToTest } from './diagnostics.js';
import { type Finding, hasCache, judgeTrial } from './judge-trial.js';
import { runTrial } from './trial-run.js';

/** A model on this machine must be loaded first, and may have only a CPU. */
const SECONDS = { service: 60, local: 180 };
/** A smaller window could not hold the padding that a cache needs. */
const MIN_PADDED_WINDOW = 16_000;
const SET_LIKE = '. If it is Claude, GPT or Gemini, set `like`: see docs/providers.md';

const STYLES: Record<Finding[0], [mark: string, tone?: Line[1]]> = {
  passed: ['✓'],
  failed: ['✗', 'red'],
  unproven: ['?', 'yellow'],
  'does not apply': ['-', 'dim'],
  'not tried': ['-', 'dim'],
};

interface Report {
  lines: Line[];
  hasFailed: boolean;
}

/** `tenon doctor --model`. Tries the models side by side, and exits 1 if anything fails. */
export async function modelDoctor(place: Place, flags: Settings): Promise<number> {
  const { settings } = await cliSettings(place, { flags });
  const names = settings.model ?? [];
  stderr.line(`Making a short run on ${names.join(', ')}…`, 'dim');
  const reports = names.map((name) =>
    tryModel(name, settings).catch((error): Report => {
      const lines: Line[] = [[name, 'bold'], findingLine('requests', ['failed', messageOf(error)])];
      return { lines, hasFailed: true };
    }),
  );
  for (const report of reports) {
    stdout.line();
    for (const line of (await report).lines) stdout.line(...line);
  }
  return (await Promise.all(reports)).some((it) => it.hasFailed) ? EXIT.failed : EXIT.done;
}

async function tryModel(name: string, settings: Settings): Promise<Report> {
  const began = Date.now();
  const { effort, maxCost } = settings;
  const model = await modelToTest(name, settings);
  // The embedded model is the only other kind. It reads no images, and gets no reasoning back.
  const remote = model instanceof ProviderModel ? model : undefined;
  const window = await model.contextWindow();
  const facts: ModelFacts = (await remote?.knownFacts()) ?? { window, vision: false, efforts: [] };
  const trial = await runTrial({
    model,
    effort: remote && effort,
    maxCost,
    showsImage: facts.vision !== false,
    isPadded: hasCache(facts) && window >= MIN_PADDED_WINDOW,
    seconds: /^(local|ollama)\b/.test(model.id) ? SECONDS.local : SECONDS.service,
  });
  const findings = await judgeTrial({
    ...trial,
    facts,
    effort,
    replays: async (content) => (await remote?.replaysReasoning(content)) ?? false,
  });
  const usages = trial.exchanges.flatMap(({ reply }) => reply?.usage ?? []);
  const spent = usages.length > 0 ? describeUsage(usages.reduce(addUsage, NO_USAGE)) : 'no tokens';
  return {
    lines: [
      [model.id, 'bold'],
      ...describeFacts(facts, window, settings).map(
        ([label, text]): Line => [row(' ', label, text)],
      ),
      ...Object.entries(findings).map(([ability, finding]) => findingLine(ability, finding)),
      ...trial.warnings.map((text): Line => [row('!', 'warning', text), 'yellow']),
      [row(' ', 'spent', `${spent}, ${((Date.now() - began) / 1_000).toFixed(1)} s`)],
    ],
    hasFailed: Object.values(findings).some(([result]) => result === 'failed'),
  };
}

/** What Tenon believes of the model, and bases its requests and its costs on. */
function describeFacts(
  facts: ModelFacts,
  window: number,
  { effort }: Settings,
): [string, string][] {
  const { listedAs, isInherited, maxOutput, rates } = facts;
  const origin = isInherited ? `not in the catalogue, so treated like ${listedAs}` : listedAs;
  const assumed = facts.window ? '' : ' (a guess: set --context-window)';
  const output = maxOutput ? describeCount(maxOutput) : "the server's own";
  const [input, out, cached] = (rates ?? []).map((it) => `$${Number(it.toPrecision(4))}`);
  const price = `${input} in, ${out} out${hasCache(facts) ? `, ${cached} cached` : ''}, for a million tokens`;
  return [
    ['known as', origin ?? `not in the catalogue${facts.window ? '' : SET_LIKE}`],
    ['limits', `window ${describeCount(window)}${assumed}, output ${output}`],
    ['price', rates ? price : 'unknown'],
    ['effort', effortFor(effort, facts) ?? 'not sent'],
  ];
}

function findingLine(ability: string, [result, why]: Finding): Line {
  const [mark, tone] = STYLES[result];
  return [row(mark, ability, `${result}: ${why}`), tone];
}

function row(mark: string, label: string, text: string): string {
  return `  ${mark} ${label.padEnd(10)} ${text.replaceAll('\n', `\n${' '.repeat(15)}`)}`;
}
