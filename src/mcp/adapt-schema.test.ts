import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { jsonProject } from '../../test/support/json-project.js';
import { fixtureServer } from '../../test/support/mcp.js';
import { APIS, environmentFor, startModelServer } from '../../test/support/model-server.js';
import { call } from '../../test/support/runs.js';
import { createCoder } from '../coder/coder.js';
import { resolveModel } from '../index.js';
import { adaptSchema } from './adapt-schema.js';
import { toolName } from './tool-name.js';

const object = (properties, more) => ({ type: 'object', properties, ...more });

const ODD = {
  rootUnion: { anyOf: [object({ a: { type: 'string' } }), object({ b: { type: 'number' } })] },
  noType: { properties: { a: { type: 'string' } } },
  unionItems: object({ a: { type: 'array', items: { type: ['string', 'number'] } } }),
  noItems: object({ a: { type: ['array', 'null'], nullable: true } }),
  recursive: object(
    { a: { $ref: '#/$defs/n' } },
    { $defs: { n: object({ next: { $ref: '#/$defs/n' } }) } },
  ),
  lost: object({ a: { $ref: 'https://example.com/a.json' } }),
};

test.each(APIS)('%s accepts every schema that can be adapted', async (api) => {
  const server = await startModelServer([call('s--rootUnion', { b: 1 }), { text: 'Done' }]);
  onTestFinished(() => server.close());
  const { model, env } = environmentFor(api, server.url);
  const tools = Object.entries(ODD).map(([name, inputSchema]) => ({ name, inputSchema }));
  const servers = { s: fixtureServer({ tools }).config };
  const project = jsonProject(makeFolder(), { servers, permissions: 'full' });

  expect(await createCoder({ project, model: resolveModel(model, { env }) }).process('Go')).toBe(
    'Done',
  );
  expect(server.requests.flatMap(({ violations }) => violations)).toEqual([]);
  expect(JSON.stringify(server.requests[0].body).match(/s--\w+/g)).toHaveLength(5);
  expect(server.requests[1].toolResults[0].text).toContain('"b":1');
});

test('a reference is spelled out, a tuple and a list of types become unions, and allOf is merged', () => {
  const schema = {
    allOf: [
      object({ a: { $ref: '#/definitions/a' } }, { required: ['a', 'gone'] }),
      object({ b: { const: 1 } }),
    ],
    definitions: { a: { type: 'array', items: [{ type: ['string', 'null'] }, { type: 'bool' }] } },
  };
  const items = { anyOf: [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, {}] };
  expect(adaptSchema(schema)).toEqual(
    object(
      { a: { type: 'array', items }, b: { enum: [1] } },
      { required: ['a'], additionalProperties: {} },
    ),
  );
});

test('references that multiply are refused quickly', () => {
  const twice = (n) => object({ a: { $ref: `#/$defs/${n}` }, b: { $ref: `#/$defs/${n}` } });
  const $defs = { ...Array.from({ length: 14 }, (_, n) => twice(n + 1)), 14: {} };
  expect(() => adaptSchema({ ...twice(0), $defs })).toThrow('too large');
});

test('any JSON becomes an object schema whose arrays have items, or is refused with a reason', () => {
  const key = fc.constantFrom(
    'type',
    'items',
    'properties',
    'anyOf',
    'allOf',
    '$ref',
    'required',
    'a',
  );
  const leaf = fc.constantFrom('array', 'object', '#', '#/properties', '#/%', 1, null, true, [
    'array',
    'null',
  ]);
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof({ maxDepth: 4 }, leaf, fc.array(tie('node')), fc.dictionary(key, tie('node'))),
  }));
  const check = (schema) => {
    expect(schema.$ref).toBeUndefined();
    if (schema.type === 'array') expect(schema.items).toBeDefined();
    [
      ...Object.values(schema.properties ?? {}),
      ...(schema.anyOf ?? []),
      ...[schema.items ?? []].flat(),
    ].forEach(check);
  };
  fc.assert(
    fc.property(fc.dictionary(key, node), (given) => {
      try {
        adaptSchema(given);
      } catch (error) {
        expect(error.message).toMatch(/^(its|providers) /);
        return;
      }
      expect(adaptSchema(given).type).toBe('object');
      check(adaptSchema(given));
    }),
    { numRuns: 1_000 },
  );
});

test('any two tools get names that differ, and that every provider takes', () => {
  const name = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(name, name, name, (server, a, b) => {
      expect(toolName(server, a)).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
      expect(toolName(server, a) === toolName(server, b)).toBe(a === b);
    }),
  );
});
