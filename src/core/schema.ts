import * as z from 'zod';
import { understandArguments } from './arguments.js';
import type { JsonObject } from './json.js';

const jsonSchemas = new WeakMap<z.ZodType, JsonObject>();

/** A zod schema as a model should see it, without keywords that only cost tokens. */
export function toJsonSchema(schema: z.ZodType): JsonObject {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, {
    io: 'input',
    // What JSON Schema cannot express is left open. The zod schema still checks it.
    unrepresentable: 'any',
    override: ({ jsonSchema, zodSchema }) => {
      if (zodSchema instanceof z.ZodDate) {
        Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
      }
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return rest as JsonObject;
}

/** Validation errors, one line each, for a model or a person to act on. */
export function describeIssues(error: z.ZodError): string {
  return error.issues
    .slice(0, 20)
    .map(({ path, message }) => `- ${path.length ? `${z.core.toDotPath(path)}: ` : ''}${message}`)
    .join('\n');
}

/** Checks a call's arguments, and throws what the model needs to correct them. */
export async function parseArguments<T>(
  name: string,
  schema: z.ZodType<T>,
  input: JsonObject,
): Promise<T> {
  const inputSchema = jsonSchemas.get(schema) ?? toJsonSchema(schema);
  jsonSchemas.set(schema, inputSchema);
  // zod would drop an unknown argument in silence.
  const understood = understandArguments({ name, inputSchema }, input);
  const parsed = await schema.safeParseAsync(understood, { error: whenMissing });
  if (parsed.success) return parsed.data;
  const issues = describeIssues(parsed.error);
  // Told of only one missing argument, a small model then sends that one and no other.
  const { required } = inputSchema;
  const all =
    Array.isArray(required) && required.length > 1 ? ` with all of ${required.join(', ')}` : '';
  throw new Error(
    `${name} did not run. Correct the arguments, and call it again${all}:\n${issues}`,
  );
}

// A small model that left an argument out needs to hear what it is, not only its name.
function whenMissing({ input, inst }: z.core.$ZodRawIssue): string | undefined {
  if (input !== undefined) return undefined;
  const meaning = inst instanceof z.ZodType ? inst.description : undefined;
  return `required, but missing${meaning ? `. ${meaning}` : ''}`;
}
