// The short run of `tenon doctor --model`: the real coding agent, in a temporary project.
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createCoder } from '../../coder/coder.js';
import { messageOf } from '../../core/errors.js';
import type { Effort, GenerateOptions, Model, ModelReply, ModelRequest } from '../../core/model.js';
import type { Processor } from '../../core/processor.js';
import { localProject } from '../../project/local-project.js';
import { Scratch } from '../../workspace/commands/scratch.js';

/** What the model can know only from the two files, and from the picture that one of them names. */
export const EVIDENCE = {
  word: 'marzipan',
  picture: 'figure-73.png',
  colours: /yellow.*blue.*red/is,
};

/** Three stripes, 192 by 64 pixels. */
const PICTURE =
  'iVBORw0KGgoAAAANSUhEUgAAAMAAAABACAIAAADDDu+IAAAAlElEQVR42u3SMQ0AIAADwQZd+FfBwoINEMHU5C4v4XN3' +
  'qss81a2kuhH4YCAMhIEwEAYCA2EgDISBwEAYCANhIDAQBsJAGAgMhIEwEAbCQGAgDISBMBAYCANhIAwEBsJAGAgDgYEw' +
  'EAbCQBgIDISBMBAGAgNhIAyEgcBAGAgDYSAwEAbCQBgIDISBMBAGwkBgIAxEjwcihPf/uhbE4gAAAABJRU5ErkJggg==';

/** Three are enough. The rest are for a model that makes one call at a time. */
const MAX_REQUESTS = 5;

/** With the system prompt and the tools, it is above 4,096 tokens, the highest minimum for caching. */
const PADDING = `Ignore this padding: ${'one two three four five six seven eight nine ten '.repeat(330)}`;

export interface TrialPlan {
  model: Model;
  effort: Effort | undefined;
  maxCost: number | undefined;
  showsImage: boolean;
  isPadded: boolean;
  seconds: number;
}

/** One request and how it ended. */
export interface Exchange {
  hasImage: boolean;
  reply?: ModelReply;
  /** Why it got no reply. */
  error?: string;
  /** What the service refused before Tenon changed the request and sent it again. */
  refusals: string[];
}

export interface Trial {
  exchanges: Exchange[];
  /** Why the run ended without an answer, such as its limit of steps. */
  ending?: string;
  warnings: string[];
}

export async function runTrial(plan: TrialPlan): Promise<Trial> {
  const trial: Trial = { exchanges: [], warnings: [] };
  const scratch = new Scratch();
  const folder = scratch.create();
  // Its own home keeps the user's instructions and skills out of the prompt.
  const [cwd, home] = [join(folder, 'project'), join(folder, 'home')];
  await Promise.all([mkdir(cwd), mkdir(home)]);
  await writeFile(join(cwd, 'a.txt'), `${EVIDENCE.word}\n`);
  await writeFile(join(cwd, 'b.txt'), `images/${EVIDENCE.picture}\n`);
  await mkdir(join(cwd, 'images'));
  await writeFile(join(cwd, 'images', EVIDENCE.picture), PICTURE, 'base64');
  const policy = { permissions: 'read-only', allow: [], deny: [] } as const;
  const project = localProject({ cwd, home, policy, env: { PATH: process.env.PATH, HOME: home } });
  try {
    const coder = createCoder({
      project,
      model: recorded(plan, trial.exchanges),
      effort: plan.effort,
      maxCost: plan.maxCost,
      maxSteps: MAX_REQUESTS,
      checks: false,
      processors: [onlyReading(plan)],
    });
    const signal = AbortSignal.timeout(plan.seconds * 1_000);
    for await (const event of coder.stream(taskFor(plan), { signal })) {
      if (event.type === 'warning.raised') trial.warnings.push(event.text);
      if (event.type === 'run.finished') trial.ending = event.error?.message;
    }
  } finally {
    await project.close();
    scratch.remove();
  }
  return trial;
}

/** The question about primes makes a model reason that does so only when it sees a need. */
function taskFor({ isPadded, showsImage }: TrialPlan): string {
  const steps = [
    'This is a test of your connection. Use only read_file.',
    'First think about whether 8633 is prime. Then read a.txt and b.txt with two parallel calls in one reply, a.txt first if it is prime.',
    showsImage
      ? "Next, read the picture that b.txt names. Last, answer in one line: the word in a.txt, and the picture's colours from left to right, in plain English words."
      : 'Last, answer in one line with the text of both files. Read nothing else.',
  ];
  return [...(isPadded ? [PADDING] : []), ...steps].join('\n');
}

/** The model is offered every tool, since a service may refuse any of their schemas. */
function onlyReading({ showsImage }: TrialPlan): Processor {
  return {
    name: 'only-reading',
    beforeToolCall({ name, input }) {
      if (name !== 'read_file') return { deny: 'This test allows only read_file.' };
      const isPicture = JSON.stringify(input).includes(EVIDENCE.picture);
      return isPicture && !showsImage ? { deny: 'Leave the picture, and answer.' } : undefined;
    },
  };
}

/** The same model, which also notes each request in `exchanges`. */
function recorded({ model, seconds }: TrialPlan, exchanges: Exchange[]): Model {
  async function generate(
    request: ModelRequest,
    { signal, onEvent }: GenerateOptions,
  ): Promise<ModelReply> {
    const hasImage = request.messages.some(({ content }) =>
      content.some((it) => it.type === 'image'),
    );
    const exchange: Exchange = { hasImage, refusals: [] };
    exchanges.push(exchange);
    try {
      exchange.reply = await model.generate(request, {
        signal,
        onEvent(event) {
          // Only a request that Tenon has changed is sent again without a wait.
          if (event.type === 'model.retrying' && event.delayMs === 0)
            exchange.refusals.push(event.reason);
          onEvent(event);
        },
      });
      return exchange.reply;
    } catch (error) {
      exchange.error = signal.aborted
        ? `The ${seconds} s for this test ran out before the reply came.`
        : messageOf(error);
      throw error;
    }
  }
  return { id: model.id, like: model.like, contextWindow: () => model.contextWindow(), generate };
}
