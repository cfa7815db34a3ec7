import type { LanguageModelV3FunctionTool } from '@ai-sdk/provider';
import { isObject, type Json, type JsonObject } from '../core/json.js';
import type { ToolSpec } from '../core/model.js';
import { memoize } from './memoize.js';
import { wellFormed } from './well-formed.js';

export const toWireTool = memoize((tool: ToolSpec): LanguageModelV3FunctionTool => {
  const { name, description, inputSchema } = tool;
  return wellFormed({ type: 'function', name, description, inputSchema: asObject(inputSchema) });
});

/**
 * Providers want a plain object at the root, so a root union becomes one object with the
 * properties of all its branches. That is looser, and the tool still checks its own arguments.
 */
function asObject(schema: JsonObject): JsonObject {
  const { $schema: _dialect, anyOf = [], oneOf = [], allOf = [], ...root } = schema;
  const branches = [root, anyOf, oneOf, allOf].flat().filter(isObject);
  const variants = new Map<string, Json[]>();
  for (const { properties } of branches) {
    for (const [name, property = {}] of Object.entries(isObject(properties) ? properties : {})) {
      variants.set(name, [...(variants.get(name) ?? []), property]);
    }
  }
  const properties = Object.fromEntries(
    [...variants].map(([name, all]) => [name, all.length === 1 ? all[0] : { anyOf: all }]),
  );
  return { ...root, type: 'object', properties };
}
