import { understandArguments } from '../arguments.js';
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

/**
 * A call on its way to a tool. `requested` is what the model sent, `call` is how that was understood,
 * and `input` is `call.input` as the guards rewrote it.
 */
type Prepared = { requested: ToolCall; call: ToolCall; input: JsonObject } & (
  | { tool: Tool; refusal?: undefined }
  | { tool?: Tool; refusal: ToolResult }
);

/** Runs the calls of a reply. Whatever goes wrong becomes a result that the model can act on. */
export class CallRunner {
  readonly #tools: readonly Tool[];
  readonly #processors: readonly Processor[];

  constructor(tools: readonly Tool[], processors: readonly Processor[]) {
    this.#tools = tools;
    this.#processors = processors;
  }

  /** Neighbouring independent calls run together. Any other call waits for all before it. */
  async runAll(calls: readonly ToolCall[], run: Run): Promise<ToolResult[]> {
    const results: ToolResult[] = [];
    const understood = await Promise.all(calls.map((call) => this.#understand(call, run)));
    for (const batch of inBatches(understood)) {
      run.signal.throwIfAborted();
      results.push(...(await Promise.all(batch.map((call) => this.#settle(call, run)))));
    }
    return results;
  }

  /** Finds the tool that a call is really for, and its arguments under the tool's own names. */
  async #understand(requested: ToolCall, run: Run): Promise<Prepared> {
    let tool =
      this.#tools.find(({ name }) => name === requested.name) ??
      this.#tools.find(({ aliases }) => aliases?.includes(requested.name));
    let call = { ...requested, name: tool?.name ?? requested.name };
    try {
      if (!tool) throw new Error(this.#describeUnknown(call.name));
      if (call.problem) throw new Error(PROBLEMS[call.problem]);
      const target = await tool.forward?.(call.input, run);
      if (target)
        [call, tool] = [{ ...call, name: target.tool.name, input: target.input }, target.tool];
      const input = understandArguments(tool, call.input);
      return { requested, call: { ...call, input }, input, tool };
    } catch (error) {
      const refusal = unfinishedResult('not-run', messageOf(error));
      return { requested, call, input: call.input, tool, refusal };
    }
  }

  async #settle(understood: Prepared, run: Run): Promise<ToolResult> {
    const { call } = understood;
    const callId = call.id;
    const finish = async (result: ToolResult): Promise<ToolResult> => {
      await run.record({ type: 'tool.finished', callId, name: call.name, result });
      return result;
    };
    const state = run.conversation.stateOf(callId);
    if (typeof state === 'object') return state;

    // A call found running was cut short by a crash, and its side effects must not repeat.
    const isRepeat = state === 'running' && !isIndependent(understood);
    if (isRepeat && (understood.refusal || !understood.tool.canRejoin)) return finish(INTERRUPTED);
    const guarded = await activeRun.update({ run, callId }, () => this.#guard(understood, run));
    const { input, tool, refusal } = guarded;
    await run.record(startOf(guarded));
    const raw =
      refusal ??
      (await activeRun.update({ run, callId }, () =>
        attempt(tool, { callId, input, isRepeat }, run),
      ));
    // A step that was stopped gets no result, since a resume goes on with it.
    if (tool?.isStep && raw === INTERRUPTED) return raw;
    return finish(capped(await this.#review(call, raw, run)));
  }

  /** Lets each processor rewrite or deny the call. */
  async #guard(understood: Prepared, run: Run): Promise<Prepared> {
    if (understood.refusal) return understood;
    const { call } = understood;
    const hasBegun = run.conversation.stateOf(call.id) === 'running';
    // The copy keeps a processor that edits the arguments in place from changing the stored reply.
    let input = structuredClone(call.input);
    const refused = (refusal: ToolResult): Prepared => ({ ...understood, input, refusal });
    try {
      for (const processor of this.#processors) {
        const decision = await processor.beforeToolCall?.({ ...call, input }, run);
        if (!decision) continue;
        if ('deny' in decision)
          return refused(unfinishedResult('denied', `Denied: ${decision.deny}`));
        input = decision.input;
      }
      return { ...understood, input };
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
    const listed = this.#tools.filter((tool) => !tool.isUnlisted);
    const known = listed.map((tool) => tool.name).join(', ');
    const advice = known ? `Use one of: ${known}.` : 'You have no tools: answer in text.';
    return `There is no tool named "${preview(name, 80)}". ${advice}`;
  }
}

function inBatches(calls: readonly Prepared[]): Prepared[][] {
  const batches: Prepared[][] = [];
  for (const call of calls) {
    const last = batches.at(-1);
    const joins = last && last.length < MAX_PARALLEL && [...last, call].every(isIndependent);
    if (joins) last.push(call);
    else batches.push([call]);
  }
  return batches;
}

/** Whether a call may run beside others, and again after a crash. */
function isIndependent({ tool }: Prepared): boolean {
  return Boolean(tool?.readOnly || tool?.isStep);
}

function startOf({ requested, call, input, tool }: Prepared): ToolStarted {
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
