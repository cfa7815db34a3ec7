import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { agentWith, call, collect, ofType, resultsIn } from '../../test/support/runs.js';
import { adaptSchema } from '../mcp/adapt-schema.js';
import { understandArguments } from './arguments.js';
import { toJsonSchema } from './schema.js';
import { tool } from './tool.js';

const order = z.object({
  order_id: z.string(),
  count: z.int().optional(),
  is_gift: z.boolean().optional(),
  note: z.string().nullable().optional(),
  tags: z.array(z.string()).optional(),
  state: z.enum(['in_progress', 'done']).optional(),
  lines: z.array(z.object({ sku: z.string(), amount: z.number().optional() })).optional(),
  labels: z.record(z.string(), z.number()).optional(),
  either: z.union([z.string(), z.number()]).optional(),
  pay: z
    .discriminatedUnion('by', [
      z.object({ by: z.literal('card'), last4: z.string() }),
      z.object({ by: z.literal('cash') }),
    ])
    .optional(),
});

const understand = (input, inputSchema = toJsonSchema(order)) =>
  understandArguments({ name: 'order', inputSchema }, input);

test.for([
  [{ orderId: 'a' }, { order_id: 'a' }],
  [{ order_id: 17 }, { order_id: '17' }],
  [{ count: '20' }, { count: 20 }],
  [{ 'is-gift': 'False' }, { is_gift: false }],
  [{ tags: '["a", "b"]' }, { tags: ['a', 'b'] }],
  [{ tags: 'a.ts' }, { tags: ['a.ts'] }],
  [{ state: 'in-progress' }, { state: 'in_progress' }],
  [{ lines: '[{"SKU": "x", "amount": "2"}]' }, { lines: [{ sku: 'x', amount: 2 }] }],
  [{ lines: { sku: 'x' } }, { lines: [{ sku: 'x' }] }],
  [{ labels: { anyName: '1' } }, { labels: { anyName: 1 } }],
  [{ labels: { old: null } }, { labels: { old: null } }],
  [{ count: null, note: null, unknown: null }, { note: null }],
  [{ order_id: 'a', orderId: 'a' }, { order_id: 'a' }],
])('%j has one meaning', ([given, meant]) => {
  expect(understand(given)).toEqual(meant);
});

test.for([
  { order_id: '{"a": 1}' },
  { order_id: 1.1 },
  { either: '7' },
  { tags: 'a.ts, b.ts' },
  { count: '' },
  { count: '12345678901234567890' },
  { is_gift: 'no' },
  { state: '-done' },
])('%j is left for the tool to judge', (given) => {
  expect(understand(given)).toEqual(given);
});

test.for([
  [{ workdir: 'web' }, '- workdir: not understood. Use only order_id, count, is_gift'],
  [{ lines: [{ sku: 'x', colour: 'red' }] }, '- lines[0].colour: not understood. Use only sku'],
  [{ pay: { by: 'cash', last4: '1234' } }, '- pay.last4: not understood. Use only by'],
  [{ order_id: 'a', orderId: 'b' }, '- order_id: given twice, with different values'],
  [JSON.parse('{"__proto__": {"count": 1}}'), '- __proto__: not understood'],
])('%j is refused', ([given, message]) => {
  expect(() => understand(given)).toThrow(message);
});

describe('a JSON Schema from elsewhere', () => {
  const object = (properties, more) => ({ type: 'object', properties, ...more });

  test('takes other fields only if it says so, or lists none', () => {
    const a = { type: 'string' };
    expect(() => understand({ b: 1 }, object({ a }))).toThrow('b: not understood');
    expect(understand({ b: 1 }, object({ a }, { additionalProperties: true }))).toEqual({ b: 1 });
    expect(understand({ b: 1 }, { type: 'object' })).toEqual({ b: 1 });
    expect(understand({ a: { b: 1 } }, object({ a: object({}) }))).toEqual({ a: { b: 1 } });
  });

  const text = { type: 'string' };

  test.for([
    [object({ a: text }, { additionalProperties: true }), { b: 1 }],
    [object({ a: text }, { patternProperties: { '^x-': text } }), { 'x-b': 'c' }],
    [object({ a: text }, { required: ['b'] }), { b: 1 }],
    [object({ a: { ...text, nullable: true } }), { a: null }],
    [object({ unit: { enum: ['m', 'h'] }, n: { enum: ['12'] } }), { unit: 'M', n: '1-2' }],
  ])("a server's %j gets %j as it was sent", ([schema, given]) => {
    expect(understand(given, adaptSchema(schema))).toEqual(given);
  });

  test.for([
    object(
      { n: { type: 'integer' }, a: text },
      { anyOf: [{ required: ['n'] }, { required: ['a'] }] },
    ),
    { type: ['object', 'null'], properties: { n: { type: 'integer' } } },
    { oneOf: [object({ n: { type: 'integer' } }), object({ a: text })] },
  ])("a server's union %j is read like any other object", (field) => {
    const schema = adaptSchema(object({ field }));
    expect(understand({ field: { n: '2' } }, schema)).toEqual({ field: { n: 2 } });
    expect(() => understand({ field: { dry_run: true } }, schema)).toThrow('field.dry_run: not');
  });

  test('may use references, circular ones too, and nullable', () => {
    const $defs = {
      n: { type: 'integer', nullable: true },
      loop: { anyOf: [{ $ref: '#/$defs/loop' }] },
    };
    const schema = object(
      { n: { $ref: '#/$defs/n' }, x: { $ref: '#/$defs/loop' }, next: { $ref: '#' } },
      { $defs },
    );
    const given = { n: null, x: '1', next: { n: '2' } };
    expect(understand(given, schema)).toEqual({ n: null, x: '1', next: { n: 2 } });
  });

  test('may be malformed', () => {
    const keyword = fc.constantFrom(...'$ref type anyOf const enum items properties'.split(' '));
    fc.assert(
      fc.property(fc.dictionary(keyword, fc.jsonValue()), fc.jsonValue(), (field, a) => {
        try {
          expect(understand({ a }, object({ a: field }))).toBeTypeOf('object');
        } catch (error) {
          expect(error.message).toContain('order did not run');
        }
      }),
      { numRuns: 1000 },
    );
  });
});

test('valid arguments stay as they are, however their names and values are spelled', () => {
  const valid = fc.record(
    {
      order_id: fc.string(),
      count: fc.integer(),
      is_gift: fc.boolean(),
      tags: fc.array(fc.string()),
      lines: fc.array(fc.record({ sku: fc.string(), amount: fc.integer() })),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(valid, (input) => {
      const respelled = Object.entries(input).map(([name, value]) => [
        name.replace(/_(.)/, (_all, letter) => letter.toUpperCase()),
        typeof value === 'string' ? value : JSON.stringify(value),
      ]);
      expect(understand(input)).toEqual(input);
      expect(understand(Object.fromEntries(respelled))).toEqual(input);
    }),
  );
});

describe('in a run', () => {
  async function run(input) {
    const [ran, guarded] = [[], []];
    const tools = [
      tool({ name: 'order', description: '', inputSchema: order, execute: (it) => ran.push(it) }),
    ];
    const processors = [{ name: 'guard', beforeToolCall: (it) => void guarded.push(it.input) }];
    const agent = agentWith('a', [call('order', input), 'Done'], { tools, processors });
    const [started] = ofType(await collect(agent.stream('Go')), 'tool.started');
    return { ran, guarded, started, result: resultsIn(agent.model.requests[1])[0] };
  }

  test('guards, the tool and people all see the arguments as they were understood', async () => {
    const { ran, guarded, started } = await run({ orderId: 17 });
    expect([ran, guarded]).toEqual([[{ order_id: '17' }], [{ order_id: '17' }]]);
    expect(started).toMatchObject({ requestedInput: { orderId: 17 }, display: { subject: '17' } });
  });

  test('an unknown argument stops the call', async () => {
    const { ran, result } = await run({ order_id: 'a', dry_run: true });
    expect(ran).toEqual([]);
    expect(result).toMatchObject({ isError: true, text: expect.stringContaining('dry_run') });
  });
});
