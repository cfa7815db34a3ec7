import { availableParallelism } from 'node:os';
import { messageOf } from '../../../core/errors.js';
import { type ChatTemplate, chatTemplate } from './chat-template.js';
import { PromptCache } from './prompt-cache.js';
import type { EngineOptions } from './protocol.js';
import { importRuntime, type Sequence, type Weights } from './runtime.js';

/** The context window shrinks to fit the free memory, but not below this. */
const MIN_WINDOW = 4096;

export interface Loaded {
  weights: Weights;
  sequence: Sequence;
  window: number;
  template: ChatTemplate;
  cache: PromptCache;
  /** Creates the grammar state for one reply. */
  startGrammar(source: string): Promise<object>;
}

export async function load(options: EngineOptions): Promise<Loaded> {
  const errors: string[] = [];
  const explain = (problem: string) => (error: unknown) => {
    throw new Error(`${problem} (${errors.splice(0)[0]?.trim() ?? messageOf(error)})`);
  };
  const broken = explain(`llama.cpp did not start. To install it again, delete ${options.runtime}`);
  const runtime = await importRuntime(options.runtime).catch(broken);
  const llama = await runtime
    .getLlama({
      gpu: process.platform === 'darwin' && process.arch === 'arm64' ? 'metal' : false,
      build: 'never',
      skipDownload: true,
      progressLogs: false,
      logLevel: 'error',
      logger(_level: string, message: string) {
        if (errors.length === 0) errors.push(message);
        console.error(message);
      },
    })
    .catch(broken);
  // Its default is at least four, and threads that wait for a core slow all the others down.
  llama.maxThreads = Math.max(1, Math.min(llama.cpuMathCores, availableParallelism()));

  errors.length = 0;
  const weights = await llama
    .loadModel({ modelPath: options.weights })
    .catch(explain(`llama.cpp cannot load ${options.weights}. Choose another model`));
  const max = Math.min(options.window, weights.trainContextSize || options.window);
  const context = await weights
    .createContext({ contextSize: { min: Math.min(MIN_WINDOW, max), max } })
    .catch(explain('there is no room for its window. Free some memory, or choose a smaller model'));
  const sequence = context.getSequence();
  return {
    weights,
    sequence,
    window: Math.min(context.contextSize, max),
    template: chatTemplate(weights, runtime),
    cache: await PromptCache.open(sequence, options.preambleFile),
    async startGrammar(source) {
      const grammar = await llama.createGrammar({ grammar: source });
      return new runtime.LlamaGrammarEvaluationState({ model: weights, grammar });
    },
  };
}
