import type * as z from 'zod';
import { messageOf, TenonError } from '../errors.js';
import type { Processor } from '../processor.js';
import { perRun } from '../run.js';
import { describeIssues, toJsonSchema } from '../schema.js';

const MAX_RETRIES = 3;

/** How an agent's last words become its answer. */
export interface Output<Out> {
  /** For the system prompt. */
  rule?: string;
  processors: Processor[];
  parse(text: string): Promise<Out>;
}

export const TEXT_OUTPUT: Output<unknown> = { processors: [], parse: async (text) => text.trim() };

/**
 * The schema goes into the prompt and only the final answer is checked. Providers' own JSON modes
 * each take a different subset of JSON Schema, and some rule out tools.
 */
export function structuredOutput<Out>(schema: z.ZodType<Out>): Output<Out> {
  const attempts = perRun(() => ({ count: 0 }));
  const retry: Processor = {
    name: 'structured-output',
    async beforeFinish(answer, run) {
      const result = await validate(schema, answer);
      if ('value' in result) return undefined;
      if (++attempts(run).count > MAX_RETRIES) throw invalid(result.problems);
      const ask = 'Answer again with only the corrected JSON.';
      return { continue: `Your answer does not match the schema:\n${result.problems}\n${ask}` };
    },
  };
  const json = JSON.stringify(toJsonSchema(schema));
  return {
    rule: `Give your final answer as JSON that matches this schema, with no other text:\n${json}`,
    processors: [retry],
    async parse(text) {
      const result = await validate(schema, text);
      if ('value' in result) return result.value;
      // An answer that the model meant as final was checked before it got here.
      throw invalid(`${result.problems}\nThe run was ended early, as by stopWhen.`);
    },
  };
}

async function validate<Out>(
  schema: z.ZodType<Out>,
  answer: string,
): Promise<{ value: Out } | { problems: string }> {
  let json: unknown;
  try {
    json = JSON.parse(unfence(answer));
  } catch (error) {
    return { problems: `- It is not JSON: ${messageOf(error)}` };
  }
  const parsed = await schema.safeParseAsync(json);
  return parsed.success ? { value: parsed.data } : { problems: describeIssues(parsed.error) };
}

/** Models like to put JSON in a code block. No line of JSON can start with a fence. */
function unfence(answer: string): string {
  const pieces = answer.split(/^```\w*[ \t\r]*$/m);
  return (pieces.length === 3 ? pieces[1] : undefined) ?? answer;
}

function invalid(problems: string): TenonError {
  return new TenonError('invalid-output', `The answer does not match outputSchema:\n${problems}`);
}
