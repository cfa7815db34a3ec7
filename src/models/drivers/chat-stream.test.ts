import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { connect } from '../../../test/support/wire/connect.js';

const A = '{"path":"a"}';
const B = '{"path":"b"}';
const name = 'read_file';

const delta = (id, index, name, json) => ({ id, index, function: { name, arguments: json } });
const streamOf = (deltas) => ({
  raw: [
    ...deltas.map((call) => ({ choices: [{ delta: { tool_calls: [call] } }] })),
    { choices: [{ delta: {}, finish_reason: 'stop' }] },
  ],
});
const none = undefined;

describe.each(['openai-compatible', 'openrouter'])('%s', (api) => {
  test.each([
    ['a reused index', [delta('1', 0, name, A), delta('2', 0, name, ''), delta(none, 0, none, B)]],
    ['no index', [delta('1', none, name, A), delta('2', none, name, ''), delta(none, none, '', B)]],
    [
      'a late name',
      [
        delta('1', 0, none, A),
        delta(none, 0, name),
        delta('2', none, none, B),
        delta(none, none, name),
      ],
    ],
    ['no id', [delta(none, 0, name, A), delta('', 1, name, B)]],
    ['no id and a reused index', [delta(none, 0, name, A), delta(none, 0, name, B)]],
    ['one id for all', [delta('1', 0, name, A), delta('1', 1, name, B)]],
    [
      'a repeated name',
      [delta('1', 0, name, '{"path":'), delta(none, 0, name, '"a"}'), delta('2', 1, name, B)],
    ],
    ['arguments as an object', [delta('1', 0, name, { path: 'a' }), delta('2', 1, name, B)]],
  ])('keeps two calls apart despite %s', async (_, deltas) => {
    const { ask } = await connect(api, [streamOf(deltas)]);
    const { content } = await ask();

    expect(content).toMatchObject([
      { name, input: { path: 'a' } },
      { name, input: { path: 'b' } },
    ]);
    expect(new Set(content.map(({ id }) => id).filter(Boolean)).size).toBe(2);
  });

  test('joins calls however their deltas interleave', async () => {
    let deltas = [];
    const { ask } = await connect(api, () => streamOf(deltas));
    const paths = fc.array(fc.string(), { minLength: 1, maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(paths, fc.infiniteStream(fc.nat()), async (all, turns) => {
        const pieces = all.map((path) => JSON.stringify({ path }).match(/.{1,5}/g));
        deltas = all.map((_, index) => delta(`id${index}`, index, name, ''));
        while (pieces.some((left) => left.length > 0)) {
          const index = turns.next().value % all.length;
          deltas.push(delta(none, index, none, pieces[index].shift()));
        }
        expect((await ask()).content.map(({ input }) => input.path)).toEqual(all);
      }),
      { numRuns: 20 },
    );
  });

  test('does not take [DONE] in the middle of arguments for a finish', async () => {
    const [cut] = streamOf([delta('1', 0, name, '{"pa')]).raw;
    const { ask, requests } = await connect(api, [
      { raw: [cut, 'data: [DONE]\n\n'] },
      { text: 'Hi' },
    ]);
    expect((await ask()).content).toMatchObject([{ text: 'Hi' }]);
    expect(requests).toHaveLength(2);
  });
});
