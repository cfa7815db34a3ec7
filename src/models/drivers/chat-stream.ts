// Servers that speak Chat Completions differ in how they stream tool calls. This rewrites their
// deltas into OpenAI's form, which is the only one that every client reads correctly.

import type { Json, JsonObject } from '../../core/json.js';
import { isObject } from '../../core/json.js';
import { newCallId } from '../call-ids.js';
import { unfinished } from '../failure.js';
import { tryParse } from '../json-text.js';

interface Call {
  /** As the server gave them, which may be not at all. */
  id?: string;
  index?: Json;
  name?: string;
  json: string;
}

export async function* repairChatStream(events: AsyncIterable<string>): AsyncIterable<string> {
  const calls: Call[] = [];
  let isFinished = false;
  for await (const data of events) {
    if (data === '[DONE]') break;
    isFinished ||= /"finish_reason"\s*:\s*"[^"]/.test(data);
    const chunk = data.includes('"tool_calls"') ? tryParse(data) : undefined;
    const [choice] = isObject(chunk) && Array.isArray(chunk.choices) ? chunk.choices : [];
    const delta = isObject(choice) ? choice.delta : undefined;
    if (isObject(delta) && Array.isArray(delta.tool_calls)) {
      delta.tool_calls = delta.tool_calls.filter(isObject).flatMap((each) => repair(each, calls));
      yield JSON.stringify(chunk);
    } else yield data;
  }
  if (!isFinished) throw unfinished();
}

/** A call is announced once its name is known, and its arguments follow in deltas of their own. */
function repair(delta: JsonObject, calls: Call[]): JsonObject[] {
  const given = read(delta);
  const call = continued(given, calls) ?? { index: given.index, json: '' };
  if (!calls.includes(call)) calls.push(call);
  const index = calls.indexOf(call);
  call.id ??= given.id;
  call.json += given.json;
  if (call.name) return [{ index, function: { arguments: given.json } }];
  call.name = given.name;
  if (!call.name) return [];
  const id = call.id ?? newCallId();
  return [
    { ...delta, index, id, type: 'function', function: { name: call.name, arguments: '' } },
    { index, function: { arguments: call.json } },
  ];
}

function read(delta: JsonObject): Call {
  const { name, arguments: input } = isObject(delta.function) ? delta.function : {};
  const word = (value: unknown): string | undefined =>
    typeof value === 'string' && value !== '' ? value : undefined;
  const json = isObject(input) ? JSON.stringify(input) : (word(input) ?? '');
  return { id: word(delta.id), index: delta.index ?? undefined, name: word(name), json };
}

/** A new id starts a new call. Without one, the index decides, and without that, the last call. */
function continued(given: Call, calls: Call[]): Call | undefined {
  const candidates = calls.filter(
    ({ index }) => given.index === undefined || index === given.index,
  );
  const last = candidates.at(-1);
  if (given.id) {
    const isLateId = last && !last.id && !(last.name && given.name);
    return candidates.findLast(({ id }) => id === given.id) ?? (isLateId ? last : undefined);
  }
  if (!last?.name || !given.name) return last;
  // Some servers repeat the name in every delta. Others mark a new call in no other way.
  const isRepeated = given.name === last.name && tryParse(last.json) === undefined;
  const isEcho = given.name === last.name && last.id !== undefined && given.json === '';
  return isRepeated || isEcho ? last : undefined;
}
