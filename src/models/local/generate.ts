// One reply of a local model: fetch what is missing, load it, and then ask it like any provider.
import { messageOf, TenonError } from '../../core/errors.js';
import type { GenerateOptions, ModelReply, ModelRequest } from '../../core/model.js';
import type { Driver } from '../driver.js';
import type { Limits } from '../limits.js';
import { ProviderModel } from '../provider-model.js';
import { toChatMessages, toSignature } from './chat-messages.js';
import type { Choice, Environment } from './choice.js';
import type { EngineOptions } from './engine/protocol.js';
import { engineFor } from './engine-process.js';
import { findWeights, hasRuntime, preambleFile, runtimeFolder } from './folders.js';
import { callGrammar } from './grammar.js';
import { installRuntime } from './install-runtime.js';
import { type Progress, progressTo } from './progress.js';
import { replyParts } from './reply-parts.js';

export interface LocalSetup {
  id: string;
  choice: Choice;
  env: Environment;
  limits: Limits;
  /** The context window that is requested, and the one that the model has once it is loaded. */
  window: { wanted: number; granted?: number };
}

export async function generate(
  setup: LocalSetup,
  request: ModelRequest,
  options: GenerateOptions,
): Promise<ModelReply> {
  const { id, limits } = setup;
  const progress = progressTo(options);
  const engine = await prepare(setup, progress).catch((error: unknown) => {
    options.signal.throwIfAborted();
    if (error instanceof TenonError) throw error;
    throw new TenonError('model', `${id} is not ready: ${messageOf(error)}`, { cause: error });
  });
  const model = new ProviderModel({
    id,
    limits,
    selfHosted: true,
    listed: { window: setup.window.granted, vision: false, rates: [0, 0, 0, 0] },
    load: async () => driverFor(engine, progress),
  });
  return model.generate(request, options);
}

async function prepare(setup: LocalSetup, progress: Progress): Promise<EngineOptions> {
  const { choice, env, window } = setup;
  const weights = await fetchMissing(setup, progress);
  const options = {
    runtime: runtimeFolder(env),
    weights,
    window: window.wanted,
    preambleFile: await preambleFile(weights, env),
  };
  const engine = engineFor(options);
  if (!engine.isLoaded) progress.report(`Loading ${choice.title}`);
  window.granted = await engine.load(progress.signal);
  return options;
}

/** In this order, a wrong name or a missing npm shows before anything large is fetched. */
async function fetchMissing({ choice, env }: LocalSetup, progress: Progress): Promise<string> {
  const install = async (): Promise<void> => {
    if (!(await hasRuntime(env))) await installRuntime(env, progress);
  };
  const weights = await findWeights(choice, env);
  if (weights) return install().then(() => weights);
  if (choice.kind === 'file') {
    throw new TenonError('usage', `There is no model at ${choice.path}. Check the path.`);
  }
  progress.report(`Looking up ${choice.title}`);
  const { findGgufFiles } = await import('./gguf-files.js');
  const { downloadWeights } = await import('./download.js');
  const files = await findGgufFiles({ choice, env, signal: progress.signal });
  await install();
  return downloadWeights(choice, files, env, progress);
}

function driverFor(options: EngineOptions, progress: Progress): Driver {
  return {
    dialect: { callId: /./, joinsText: true, replays: () => false },
    stream({ prompt, tools = [], effort = 'none', abortSignal }) {
      const names = tools.map(({ name }) => name);
      const replyRequest = {
        messages: toChatMessages(prompt),
        tools: tools.map(toSignature),
        calls: names.length > 0 ? { names, grammar: callGrammar(tools) } : undefined,
        thinks: effort !== 'none',
      };
      return replyParts(
        engineFor(options).reply(replyRequest, abortSignal),
        tools.length > 0,
        progress,
      );
    },
  };
}
