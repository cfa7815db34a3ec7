// Implements `Model` on top of a driver, and adds model facts, retries and error messages.
import { setTimeout as sleep } from 'node:timers/promises';
import { preview } from '../core/clip.js';
import { TenonError } from '../core/errors.js';
import type { GenerateOptions, Model, ModelReply, ModelRequest } from '../core/model.js';
import { estimateParts } from '../core/tokens.js';
import type { Usage } from '../core/usage.js';
import { attempt } from './attempt.js';
import type { Driver, DriverCall } from './driver.js';
import { costOf, type ModelFacts, nearestEffort } from './facts.js';
import { type Failure, toFailure } from './failure.js';
import type { Limits } from './limits.js';
import { readReply, type StreamedReply } from './read-reply.js';
import { Rejections } from './rejections.js';
import { retryDelay } from './retries.js';
import { withTextCalls } from './text-call-stream.js';
import { estimatePrompt } from './token-estimate.js';
import { toWirePrompt } from './wire-prompt.js';
import { toWireTool } from './wire-tools.js';

const HOSTED_WINDOW = 128_000;
const SELF_HOSTED_WINDOW = 32_768;
/** Gateways reserve credit for the whole limit, and no reply needs more. */
const MAX_OUTPUT = 64_000;
const MIN_OUTPUT = 1024;

interface ModelSource {
  id: string;
  selfHosted?: boolean;
  /** The context window that the user set. It overrides the server and the catalogue. */
  window?: number;
  limits: Limits;
  listed: ModelFacts;
  load(): Promise<Driver>;
  discover?(signal: AbortSignal): Promise<ModelFacts>;
  /** Whether every request depends on what `discover` finds. */
  discoversFirst?: boolean;
  /** Kept out of messages, since servers quote the keys they refuse. */
  secrets?: string[];
  advise?(failure: Failure): string;
}

export class ProviderModel implements Model {
  readonly id: string;
  readonly #source: ModelSource;
  readonly #rejections = new Rejections();
  #driver?: Promise<Driver>;
  #discovery?: Promise<void>;
  #discovered: ModelFacts = {};
  #warnedOfTrimming = false;

  constructor(source: ModelSource) {
    this.id = source.id;
    this.#source = source;
  }

  async contextWindow(): Promise<number> {
    if (this.#source.window === undefined) await this.#discover();
    return this.#facts.window;
  }

  async generate(request: ModelRequest, options: GenerateOptions): Promise<ModelReply> {
    const { signal, onEvent } = options;
    const failures: Failure[] = [];
    while (true) {
      try {
        return await this.#attempt(request, options);
      } catch (error) {
        signal.throwIfAborted();
        const failure = toFailure(error);
        failures.push(failure);
        // Discovery has probably failed too, so repeat it once the server is back.
        if (failure.kind === 'unreachable') this.#discovery = undefined;
        const remedy = this.#rejections.record(failure, request.messages);
        const delayMs = remedy ? 0 : retryDelay(failures, this.#source.limits);
        if (delayMs === undefined) throw this.#finalError(failure, failures.length);
        const reason = sentences(`${this.id}: ${this.#redacted(failure)}`, remedy);
        onEvent({ type: 'model.retrying', reason, delayMs });
        await sleep(delayMs, undefined, { signal }).catch(() => signal.throwIfAborted());
      }
    }
  }

  get #facts(): DriverCall['facts'] {
    const { window, listed, selfHosted } = this.#source;
    const known = { ...listed, ...this.#discovered };
    const assumed = selfHosted ? SELF_HOSTED_WINDOW : HOSTED_WINDOW;
    return { ...known, window: window ?? known.window ?? assumed };
  }

  /** Asks the server about the model, once. The catalogue supplies whatever the server omits. */
  #discover(): Promise<void> | undefined {
    const { discover, limits } = this.#source;
    this.#discovery ??= discover?.(AbortSignal.timeout(limits.discoveryMs)).then(
      (facts) => void Object.assign(this.#discovered, facts),
      () => undefined,
    );
    return this.#discovery;
  }

  async #attempt(request: ModelRequest, { signal, onEvent }: GenerateOptions): Promise<ModelReply> {
    const { load, limits, listed, selfHosted, discoversFirst } = this.#source;
    const estimate = estimatePrompt(request);
    const needsFacts = discoversFirst || (listed.vision === undefined && hasImages(request));

    const reply = await attempt(limits, signal, async (abortSignal, watch) => {
      this.#driver ??= load();
      const [driver] = await Promise.all([this.#driver, needsFacts && this.#discover()]);
      const facts = this.#facts;
      const { dialect } = driver;
      const vision = facts.vision ?? true;
      const stream = driver.stream({
        prompt: toWirePrompt(request, {
          id: this.id,
          dialect,
          vision,
          rejections: this.#rejections,
        }),
        tools: request.tools.length > 0 ? request.tools.map(toWireTool) : undefined,
        maxOutputTokens: outputLimit(facts, estimate.likely),
        effort: nearestEffort(request.effort, facts.efforts),
        cacheKey: request.cacheKey,
        facts,
        abortSignal,
      });
      const parts = watch(stream);
      return readReply(selfHosted ? withTextCalls(parts, request.tools) : parts, onEvent);
    });

    const usage = usageOf(reply, estimate.likely, this.#facts);
    if (selfHosted) this.#warnIfTrimmed(estimate.least, usage.inputTokens, onEvent);
    return { content: reply.content, finish: reply.finish, usage, model: this.id };
  }

  #warnIfTrimmed(sent: number, read: number, onEvent: GenerateOptions['onEvent']): void {
    if (this.#warnedOfTrimming || read >= sent / 2 || sent - read < 2000) return;
    this.#warnedOfTrimming = true;
    const text = sentences(
      `${this.id} read ${read} of about ${sent} tokens, so its server may be trimming the prompt`,
      "Raise the server's context length, or pass the real one as --context-window",
    );
    onEvent({ type: 'warning', text });
  }

  #finalError(failure: Failure, attempts: number): TenonError {
    const { waitMs } = failure.hints;
    const failed = attempts > 1 ? `failed after ${attempts} attempts` : 'failed';
    const message = sentences(
      `${this.id} ${failed}: ${this.#redacted(failure)}`,
      waitMs ? `The server asks for a wait of ${Math.ceil(waitMs / 1000)} s` : undefined,
      this.#source.advise?.(failure),
    );
    return new TenonError(failure.kind === 'overflow' ? 'context-overflow' : 'model', message);
  }

  #redacted({ message }: Failure): string {
    // A shorter key is a placeholder for a server that checks none, and may be a common word.
    const secrets = (this.#source.secrets ?? []).filter((secret) => secret.length >= 8);
    return preview(
      secrets.reduce((text, key) => text.replaceAll(key, '[key]'), message),
      500,
    );
  }
}

function hasImages({ messages }: ModelRequest): boolean {
  return messages.some(({ content }) => content.some((part) => part.type === 'image'));
}

/** With no known maximum, the server is left to fit the reply into its window. */
function outputLimit(
  { window, maxOutput }: DriverCall['facts'],
  prompt: number,
): number | undefined {
  if (maxOutput === undefined) return undefined;
  // Some servers refuse a limit that overruns the window, and the prompt's size is only a guess.
  const room = Math.max(Math.floor((window - prompt) / 2), MIN_OUTPUT);
  return Math.min(maxOutput, MAX_OUTPUT, room);
}

/** Estimates stand in for counts that the server left out, since compaction relies on them. */
function usageOf({ usage, content }: StreamedReply, prompt: number, facts: ModelFacts): Usage {
  const tokens = {
    inputTokens: usage.inputTokens.total || prompt,
    outputTokens: usage.outputTokens.total ?? estimateParts(content),
    cacheReadTokens: usage.inputTokens.cacheRead ?? 0,
    cacheWriteTokens: usage.inputTokens.cacheWrite ?? 0,
  };
  // OpenRouter says what it charged.
  const charged = usage.raw?.cost;
  return { ...tokens, cost: typeof charged === 'number' ? charged : costOf(tokens, facts) };
}

function sentences(...parts: (string | undefined)[]): string {
  return parts.flatMap((part) => (part ? part.replace(/(?<![.!?…])$/, '.') : [])).join(' ');
}
