import { followAmbient } from '../ambient.js';
import { clipMiddle, preview } from '../clip.js';
import { messageOf } from '../errors.js';
import { INTERRUPTED, NOT_RUN } from '../folds/round.js';
import type { ToolCall } from '../messages.js';
import type { Processor } from '../processor.js';
import type { Run } from '../run.js';
import type { Tool } from '../tool.js';
import { errorResult, type ToolResult } from '../tool-result.js';

const MAX_PARALLEL = 16;
const MAX_RESULT_CHARACTERS = 100_000;

const PROBLEMS: Record<NonNullable<ToolCall['problem']>, string> = {
  truncated:
    'This call did not run: its arguments were cut off, probably by the output limit. ' +
    'Split the work into smaller calls.',
  malformed: 'This call did not run: its arguments were not a valid JSON object. Send it again.',
};

/** Runs the calls of a reply. Whatever goes wrong becomes a result that the model can act on. */
export class CallRunner {
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #processors: readonly Processor[];

  constructor(tools: readonly Tool[], processors: readonly Processor[]) {
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#processors = processors;
  }

  /** Neighbouring calls that only read, or are children, run together. Any other waits for all before it. */
  async runAll(calls: readonly ToolCall[], run: Run): Promise<ToolResult[]> {
    const results: ToolResult[] = [];
    for (const batch of this.#batches(calls)) {
      run.signal.throwIfAborted();
      results.push(...(await Promise.all(batch.map((call) => this.#settle(call, run)))));
    }
    return results;
  }

  #batches(calls: readonly ToolCall[]): ToolCall[][] {
    const batches: ToolCall[][] = [];
    for (const call of calls) {
      const last = batches.at(-1);
      const joins =
        last && last.length < MAX_PARALLEL && [...last, call].every(this.#isIndependent);
      if (joins) last.push(call);
      else batches.push([call]);
    }
    return batches;
  }

  /** It may run beside others, and again after a crash. */
  readonly #isIndependent = ({ name }: ToolCall): boolean => {
    const tool = this.#tools.get(name);
    return Boolean(tool?.readOnly || tool?.isStep);
  };

  async #settle(call: ToolCall, run: Run): Promise<ToolResult> {
    const { id: callId, name, input } = call;
    const state = run.conversation.stateOf(callId);
    if (typeof state === 'object') return state;

    // A call found running was cut short by a crash, and its side effects must not repeat.
    let result = INTERRUPTED;
    const { isStep, canRejoin } = this.#tools.get(name) ?? {};
    const isRepeat = state === 'running' && !this.#isIndependent(call);
    if (!isRepeat || canRejoin) {
      await run.record({ type: 'tool.started', callId, name, input, ...(isStep && { isStep }) });
      const raw = await followAmbient({ run, callId }, () => this.#attempt(call, run, isRepeat));
      if (isStep && raw === INTERRUPTED) return raw;
      result = capped(await this.#review(call, raw, run));
    }
    await run.record({ type: 'tool.finished', callId, name, result });
    return result;
  }

  async #attempt(requested: ToolCall, run: Run, isRepeat: boolean): Promise<ToolResult> {
    const tool = this.#tools.get(requested.name);
    if (!tool) return errorResult(this.#describeUnknown(requested.name));
    if (requested.problem) return errorResult(PROBLEMS[requested.problem]);
    try {
      let call = requested;
      for (const processor of this.#processors) {
        const verdict = await processor.beforeToolCall?.(call, run);
        if (verdict && 'deny' in verdict) return errorResult(`Denied: ${verdict.deny}`);
        if (verdict) call = { ...call, input: verdict.input };
      }
      // The copy keeps a tool that changes its arguments from rewriting history.
      return await tool.call(structuredClone(call.input), {
        run,
        callId: call.id,
        ...(isRepeat && { isRepeat }),
        signal: run.signal,
        onOutput: (text) => run.emit({ type: 'output.delta', callId: call.id, text }),
        approve: (request) => run.approve(call.id, request),
      });
    } catch (error) {
      if (!run.signal.aborted) return errorResult(messageOf(error) || `${tool.name} failed.`);
      return run.conversation.stateOf(requested.id) === 'waiting' ? NOT_RUN : INTERRUPTED;
    }
  }

  async #review(call: ToolCall, raw: ToolResult, run: Run): Promise<ToolResult> {
    let result = raw;
    try {
      for (const processor of this.#processors) {
        result = (await processor.afterToolCall?.(call, result, run)) ?? result;
      }
      return result;
    } catch (error) {
      // The processor may be there to redact, so the raw result must not get through.
      return errorResult(`The call ran, but its result was withheld: ${messageOf(error)}`);
    }
  }

  #describeUnknown(name: string): string {
    const known = [...this.#tools.keys()].join(', ');
    const advice = known ? `Use one of: ${known}.` : 'You have no tools: answer in text.';
    return `There is no tool named "${preview(name, 80)}". ${advice}`;
  }
}

function capped(result: ToolResult): ToolResult {
  const texts = result.content.filter((part) => part.type === 'text');
  const length = texts.reduce((sum, { text }) => sum + text.length, 0);
  if (length <= MAX_RESULT_CHARACTERS) return result;
  const text = clipMiddle(texts.map((part) => part.text).join('\n'), MAX_RESULT_CHARACTERS);
  const images = result.content.filter((part) => part.type === 'image');
  return { ...result, content: [{ type: 'text', text }, ...images] };
}
