// Jupyter's file format, version 4: https://nbformat.readthedocs.io/en/latest/format_description.html
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';

export const CELL_TYPES = ['code', 'markdown', 'raw'] as const;
/** Cells have ids from this minor version on. */
export const FIRST_MINOR_WITH_IDS = 5;

const text = z.union([z.string(), z.array(z.string())]);
const anyObject = z.record(z.string(), z.unknown());
const count = z.int().nonnegative().nullable();

/** Real notebooks often stray from the format, so reading asks only for what it uses. */
const readable = z.object({
  nbformat: z.literal(4),
  nbformat_minor: z.number().catch(0),
  metadata: z
    .object({ kernelspec: z.object({ name: z.string() }) })
    .optional()
    .catch(undefined),
  cells: z.array(
    z.object({
      cell_type: z.enum(CELL_TYPES),
      source: text,
      attachments: z.record(z.string(), anyObject).catch({}),
      outputs: z
        .array(
          z.object({
            text: text.optional(),
            data: anyObject.optional(),
            ename: z.string().optional(),
            evalue: z.string().optional(),
            traceback: z.array(z.string()).optional(),
          }),
        )
        .default([]),
    }),
  ),
});

export type Notebook = z.output<typeof readable>;
export type Cell = Notebook['cells'][number];

const bundle = anyObject.refine(
  (data) =>
    Object.entries(data).every(([type, it]) => /json$/.test(type) || textOf(it) !== undefined),
  'must hold text for each type',
);
const shown = { data: bundle, metadata: anyObject };
const output = z.discriminatedUnion('output_type', [
  z.strictObject({ output_type: z.literal('stream'), name: z.string(), text }),
  z.strictObject({ output_type: z.literal('display_data'), ...shown }),
  z.strictObject({ output_type: z.literal('execute_result'), ...shown, execution_count: count }),
  z.strictObject({
    output_type: z.literal('error'),
    ename: z.string(),
    evalue: z.string(),
    traceback: z.array(z.string()),
  }),
]);
const anyCell = {
  id: z
    .string()
    .regex(/^[\w-]{1,64}$/)
    .optional(),
  metadata: z.looseObject({ tags: z.array(z.string()).optional() }),
  source: text,
};
const valid = z
  .strictObject({
    nbformat: z.literal(4),
    nbformat_minor: z.int().nonnegative(),
    metadata: z.looseObject({
      kernelspec: z.looseObject({ name: z.string(), display_name: z.string() }).optional(),
      language_info: z.looseObject({ name: z.string() }).optional(),
    }),
    cells: z.array(
      z.discriminatedUnion('cell_type', [
        z.strictObject({
          ...anyCell,
          cell_type: z.literal('code'),
          outputs: z.array(output),
          execution_count: count,
        }),
        z.strictObject({
          ...anyCell,
          cell_type: z.literal(['markdown', 'raw']),
          attachments: z.record(z.string(), bundle).optional(),
        }),
      ]),
    ),
  })
  .refine(({ nbformat_minor, cells }) => {
    const ids = new Set(cells.flatMap(({ id }) => id ?? []));
    return ids.size === (nbformat_minor >= FIRST_MINOR_WITH_IDS ? cells.length : 0);
  }, 'from nbformat_minor 5 on, each cell needs an id of its own, and before that none may have one');

/** The notebook in a file, or a phrase that says why there is none. */
export function parseNotebook(bytes: Buffer): Notebook | string {
  return parseWith(readable, bytes);
}

/** What is wrong with a file by the rules of the format, if anything. */
export function problemOf(bytes: Buffer): string | undefined {
  const parsed = parseWith(valid, bytes);
  return typeof parsed === 'string' ? parsed : undefined;
}

/**
 * A notebook that a model wrote as JSON, with the required keys that models tend to leave out and
 * that have only one sensible value. Other bytes are returned as they are.
 */
export function withRequiredKeys(bytes: Buffer): Buffer {
  const json = parseWith(z.looseObject({ cells: z.array(anyObject) }), bytes);
  if (typeof json === 'string' || !problemOf(bytes)) return bytes;
  const cells = json.cells.map((cell) => ({
    ...(cell.cell_type === 'code' && { execution_count: null, outputs: [] }),
    id: newCellId(),
    metadata: {},
    ...cell,
  }));
  const whole = { metadata: {}, ...json, cells, nbformat_minor: FIRST_MINOR_WITH_IDS };
  return Buffer.from(`${JSON.stringify(whole, null, 1)}\n`);
}

export function newCellId(): string {
  return randomUUID().slice(0, 8);
}

export function isJson(bytes: Buffer): boolean {
  return typeof parseWith(z.object({}), bytes) !== 'string';
}

function parseWith<T extends object>(schema: z.ZodType<T>, bytes: Buffer): T | string {
  if (!isUtf8(bytes)) return 'it is not UTF-8';
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(bytes));
  } catch (error) {
    // Without the piece of the file that V8 quotes, which could be part of a secret.
    return `it is not valid JSON (${messageOf(error).replace(/, (\.\.\.)?".*/s, '')})`;
  }
  const { data, error } = schema.safeParse(json);
  const { path = [], message = '' } = error?.issues[0] ?? {};
  const where = path.length > 0 ? ` at ${path.join('.')}` : '';
  return data ?? `it does not follow nbformat 4${where} (${preview(message, 200)})`;
}

/** The format stores text as one string, or as a list of lines. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  const isLines = Array.isArray(value) && value.every((line) => typeof line === 'string');
  return isLines ? value.join('') : undefined;
}
