import { clipMiddle, preview } from '../clip.js';
import { messageOf } from '../errors.js';
import type { ToolStarted } from '../events.js';
import { INTERRUPTED, NOT_RUN } from '../folds/round.js';
import type { JsonObject } from '../json.js';
import { MAX_ARGUMENT_DEPTH, type ToolCall } from '../messages.js';
import type { Processor } from '../processor.js';
import { activeRun, type Run } from '../run.js';
import type { Tool } from '../tool.js';
import { displayOfCall } from '../tool-display.js';
import { errorResult, type ToolResult, unfinishedResult } from '../tool-result.js';

const MAX_PARALLEL = 16;
const MAX_RESULT_CHARACTERS = 100_000;

const PROBLEMS: Record<NonNullable<ToolCall['problem']>, string> = {
  truncated:
    'This call did not run: its arguments were cut off, probably by the output limit. ' +
    'Split the work into smaller calls.',
  malformed: 'This call did not run: its arguments were not a valid JSON object. Send it again.',
  'too-deep':
    `This call did not run: its arguments are nested more than ${MAX_ARGUMENT_DEPTH} levels ` +
    'deep. Send flatter ones.',
};

/** A call that the guards have seen. `input` is `call.input` as they rewrote it. */
type Guarded = { call: ToolCall; input: JsonObject } & (
  | { tool: Tool; refusal?: undefined }
  | { tool?: Tool; refusal: ToolResult }
);

/** Runs the calls of a reply. Whatever goes wrong becomes a result that the model can act on. */
export class CallRunner {
  readonly #tools: ReadonlyMap<string, Tool>;
  readonly #processors: readonly Processor[];

  constructor(tools: readonly Tool[], processors: readonly Processor[]) {
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#processors = processors;
  }

  /** Neighbouring independent calls run together. Any other call waits for all before it. */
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

  /** Whether a call may run beside others, and again after a crash. */
  readonly #isIndependent = ({ name }: ToolCall): boolean => {
    const tool = this.#tools.get(name);
    return Boolean(tool?.readOnly || tool?.isStep);
  };

  async #settle(requested: ToolCall, run: Run): Promise<ToolResult> {
    const callId = requested.id;
    const finish = async ({ name }: ToolCall, result: ToolResult): Promise<ToolResult> => {
      await run.record({ type: 'tool.finished', callId, name, result });
      return result;
    };
    const state = run.conversation.stateOf(callId);
    if (typeof state === 'object') return state;

    // A call found running was cut short by a crash, and its side effects must not repeat.
    const isRepeat = state === 'running' && !this.#isIndependent(requested);
    if (isRepeat && !this.#tools.get(requested.name)?.canRejoin) {
      return finish(requested, INTERRUPTED);
    }
    const guarded = await activeRun.update({ run, callId }, () => this.#guard(requested, run));
    const { call, input, tool, refusal } = guarded;
    await run.record(startOf(guarded, requested));
    const raw =
      refusal ??
      (await activeRun.update({ run, callId }, () =>
        attempt(tool, { callId, input, isRepeat }, run),
      ));
    // A step that was stopped gets no result, since a resume goes on with it.
    if (tool?.isStep && raw === INTERRUPTED) return raw;
    return finish(call, capped(await this.#review(call, raw, run)));
  }

  /** Finds the tool that a call is really for, and lets each processor rewrite or deny the call. */
  async #guard(requested: ToolCall, run: Run): Promise<Guarded> {
    let [call, input, tool] = [requested, requested.input, this.#tools.get(requested.name)];
    const hasBegun = run.conversation.stateOf(call.id) === 'running';
    const refused = (refusal: ToolResult): Guarded => ({ call, input, tool, refusal });
    if (!tool) return refused(unfinishedResult('not-run', this.#describeUnknown(call.name)));
    if (call.problem) return refused(unfinishedResult('not-run', PROBLEMS[call.problem]));
    if (tool.forward) {
      const target = await tool.forward(input, run).catch(messageOf);
      if (typeof target === 'string') return refused(unfinishedResult('not-run', target));
      ({ tool, input } = target);
      call = { ...call, name: tool.name, input };
    }
    try {
      // The copy keeps a processor that edits the arguments in place from changing the stored reply.
      input = structuredClone(input);
      for (const processor of this.#processors) {
        const decision = await processor.beforeToolCall?.({ ...call, input }, run);
        if (!decision) continue;
        if ('deny' in decision)
          return refused(unfinishedResult('denied', `Denied: ${decision.deny}`));
        input = decision.input;
      }
      return { call, input, tool };
    } catch (error) {
      if (run.signal.aborted) return refused(hasBegun ? INTERRUPTED : NOT_RUN);
      return refused(unfinishedResult('denied', messageOf(error) || `${call.name} was denied.`));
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

function startOf({ call, input, tool }: Guarded, requested: ToolCall): ToolStarted {
  const { id: callId, name } = call;
  const stepId = tool?.stepIdOf?.(callId);
  const isRewritten = JSON.stringify(input) !== JSON.stringify(requested.input);
  return {
    type: 'tool.started',
    callId,
    name,
    input,
    ...(isRewritten && { requestedInput: requested.input }),
    display: { ...displayOfCall(name, input, tool?.display), ...(stepId && { stepId }) },
    ...(tool?.isStep && { isStep: true }),
  };
}

async function attempt(
  tool: Tool,
  { callId, input, isRepeat }: { callId: string; input: JsonObject; isRepeat: boolean },
  run: Run,
): Promise<ToolResult> {
  try {
    // The copy keeps a tool that changes its arguments from changing the stored event.
    return await tool.call(structuredClone(input), {
      run,
      callId,
      ...(isRepeat && { isRepeat }),
      signal: run.signal,
      onOutput: (text) => run.emit({ type: 'output.delta', callId, text }),
      approve: (request) => run.approve(callId, request),
    });
  } catch (error) {
    if (!run.signal.aborted) return errorResult(messageOf(error) || `${tool.name} failed.`);
    return run.conversation.stateOf(callId) === 'waiting' ? NOT_RUN : INTERRUPTED;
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
