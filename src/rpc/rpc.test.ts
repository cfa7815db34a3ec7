import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { ChannelClosed, type RpcMessage } from './channel.js';
import { RpcClient } from './client.js';
import type { Methods } from './methods.js';
import { type Handlers, RpcServer } from './server.js';
import { streamChannel } from './stream-channel.js';

const METHODS = {
  run: {
    params: z.string(),
    result: z.string(),
    notifications: { output: z.string() },
    questions: { confirm: { params: z.string(), result: z.boolean() } },
  },
} satisfies Methods;

const SEEDED = { seed: 7, numRuns: 200 };
const line = (message: unknown) => `${JSON.stringify(message)}\n`;

function connect(run: Handlers<typeof METHODS>['run'], maxLength?: number) {
  const [up, down] = [new PassThrough(), new PassThrough()];
  const server = new RpcServer(streamChannel(down, up, { maxLength }), METHODS, { run });
  const client = new RpcClient(streamChannel(up, down, { maxLength }), METHODS);
  return { client, server, up, down };
}

/** A client whose peer is the test itself, which writes to `up`. */
function clientAlone(maxLength?: number) {
  const up = new PassThrough();
  const channel = streamChannel(up, new PassThrough().resume(), { maxLength });
  return { client: new RpcClient(channel, METHODS), up };
}

describe('a call', () => {
  test('gets its own result when calls end out of order', async () => {
    const { client } = connect(async (text) => {
      await new Promise((resolve) => setTimeout(resolve, text === 'slow' ? 20 : 0));
      return text.toUpperCase();
    });
    const results = await Promise.all([client.call('run', 'slow'), client.call('run', 'fast')]);
    expect(results).toEqual(['SLOW', 'FAST']);
  });

  test('delivers notifications and answers questions before its result', async () => {
    const { client } = connect(async (text, { notify, ask }) => {
      const isConfirmed = await ask('confirm', text);
      notify('output', 'one');
      notify('output', 'two');
      return String(isConfirmed);
    });
    const seen: string[] = [];
    const on = { output: (text: string) => seen.push(text), confirm: async () => true };
    seen.push(await client.call('run', 'go', { on }));
    expect(seen).toEqual(['one', 'two', 'true']);
  });

  test('fails a question that has no listener', async () => {
    const { client } = connect(async (text, { ask }) => String(await ask('confirm', text)));
    await expect(client.call('run', 'go')).rejects.toThrow('The caller cannot answer confirm.');
  });

  test.each([
    [new TenonError('context-overflow', 'Too long.'), 'context-overflow', 'Too long.'],
    [new RangeError('Out of range.'), 'failed', 'Out of range.'],
    [undefined, 'failed', 'undefined'],
  ])('keeps the code and message of %s', async (thrown, code, message) => {
    const { client } = connect(() => Promise.reject(thrown));
    const error = await client.call('run', 'go').catch((it) => it);
    expect(error).toBeInstanceOf(TenonError);
    expect(error).toMatchObject({ code, message });
  });

  test('that is too large fails alone, and so does such a result', async () => {
    const { client } = connect((text) => text.repeat(100), 500);
    await expect(client.call('run', 'x'.repeat(500))).rejects.toThrow('over the limit of 500');
    await expect(client.call('run', 'x'.repeat(10))).rejects.toThrow('over the limit of 500');
    expect(await client.call('run', 'x')).toHaveLength(100);
  });
});

describe('cancelling', () => {
  test("rejects the call at once, and aborts the handler's signal and its question", async () => {
    const ended = vi.fn();
    const { client } = connect((text, { ask }) => ask('confirm', text).then(String).finally(ended));
    const stop = new AbortController();
    const confirm = () => new Promise<boolean>(() => stop.abort(new Error('Enough.')));
    const call = client.call('run', 'go', { signal: stop.signal, on: { confirm } });
    await expect(call).rejects.toThrow('Enough.');
    await vi.waitFor(() => expect(ended).toHaveBeenCalled());
  });

  test('gives the result that arrives within the grace period', async () => {
    const { client } = connect((_text, { signal }) => once(signal, 'abort').then(() => 'partial'));
    const call = client.call('run', 'go', { signal: AbortSignal.timeout(5), graceMs: 10_000 });
    expect(await call).toBe('partial');
  });

  test('gives up on a handler that outlasts the grace period', async () => {
    const { client } = connect(() => new Promise(() => undefined));
    const call = client.call('run', 'go', { signal: AbortSignal.timeout(5), graceMs: 5 });
    await expect(call).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('beforehand sends nothing', async () => {
    const run = vi.fn(() => 'ran');
    const { client } = connect(run);
    await expect(client.call('run', 'go', { signal: AbortSignal.abort() })).rejects.toThrow();
    await client.call('run', 'go');
    expect(run).toHaveBeenCalledTimes(1);
  });
});

test('closing rejects pending and later calls, and aborts the handlers', async () => {
  let signal: AbortSignal | undefined;
  const { client, server } = connect((_text, context) => {
    signal = context.signal;
    server.close();
    return new Promise(() => undefined);
  });
  await expect(client.call('run', 'go')).rejects.toBeInstanceOf(ChannelClosed);
  await expect(client.call('run', 'go')).rejects.toBeInstanceOf(ChannelClosed);
  expect(signal?.aborted).toBe(true);
});

describe('what a peer sends', () => {
  test.each([
    [{ type: 'result', id: 'a', value: 1 }, 'The result of run is not valid.'],
    [{ type: 'notification', call: 'a', method: 'output', params: 1 }, 'output is not valid.'],
    [{ type: 'notification', call: 'a', method: 'constructor' }, 'unknown notification'],
    [{ type: 'request', id: 'b', call: 'a', method: 'output', params: '' }, 'unknown request'],
    [{ type: 'failure', id: 'a', code: 'toString', message: 'No.' }, 'No.'],
  ])('fails the call if it does not fit the table: %j', async (message, text) => {
    const { client, up } = clientAlone();
    const call = client.call('run', 'go', { id: 'a' });
    up.write(line(message));
    await expect(call).rejects.toMatchObject({
      code: 'failed',
      message: expect.stringContaining(text),
    });
  });

  test.each([
    ['run', 1, 'The request run is not valid.'],
    ['constructor', 'go', 'There is no method constructor.'],
  ])('does not reach a handler: %s(%s)', async (method, params, text) => {
    const [up, down, run] = [new PassThrough(), new PassThrough(), vi.fn(() => '')];
    new RpcServer(streamChannel(down, up), METHODS, { run });
    down.write(line({ type: 'request', id: 'a', call: 'a', method, params }));
    expect(JSON.parse(String(await once(up, 'data'))).message).toContain(text);
    expect(run).not.toHaveBeenCalled();
  });

  test('is validated when it answers a question', async () => {
    const { client } = connect(async (text, { ask }) => String(await ask('confirm', text)));
    const call = client.call('run', 'go', { on: { confirm: async () => 'yes' as never } });
    await expect(call).rejects.toThrow('The answer to confirm is not valid.');
  });

  test.each(['x'.repeat(101), 'not json\n', 'null\n', line({ type: 'result', id: 1 })])(
    'closes the channel if it is no message: %j',
    async (text) => {
      const { client, up } = clientAlone(100);
      const call = client.call('run', 'go');
      up.write(text);
      await expect(call).rejects.toBeInstanceOf(ChannelClosed);
    },
  );

  test('arrives whole and in order, however its bytes are split', async () => {
    const texts = fc.array(fc.string({ unit: 'grapheme' }));
    const property = fc.asyncProperty(
      texts,
      fc.integer({ min: 1, max: 200 }),
      async (sent, size) => {
        const { client, up } = clientAlone();
        const seen: string[] = [];
        const call = client.call('run', 'go', { id: 'a', on: { output: (it) => seen.push(it) } });
        const messages: RpcMessage[] = [
          ...sent.map((params) => ({
            type: 'notification' as const,
            call: 'a',
            method: 'output',
            params,
          })),
          { type: 'result', id: 'a', value: 'done' },
        ];
        const bytes = Buffer.from(messages.map(line).join(''));
        for (let at = 0; at < bytes.length; at += size) up.write(bytes.subarray(at, at + size));
        expect([await call, seen]).toEqual(['done', sent]);
      },
    );
    await fc.assert(property, SEEDED);
  });

  test('never gives a listener or the caller a value of the wrong type', async () => {
    const name = fc.constantFrom('a', 'output', 'confirm', '__proto__', '$cancel', '');
    const almostMessage = fc.record({
      type: fc.constantFrom('request', 'notification', 'result', 'failure'),
      ...{ id: name, call: name, method: name, code: name, message: name },
      ...{ params: fc.jsonValue(), value: fc.jsonValue() },
    });
    const lines = fc.array(fc.oneof({ arbitrary: almostMessage, weight: 20 }, fc.jsonValue()));
    const property = fc.asyncProperty(lines, async (messages) => {
      const { client, up } = clientAlone();
      const seen: unknown[] = [];
      const on = {
        output: (text: string) => seen.push(text),
        confirm: async (text: string) => seen.push(text) > 0,
      };
      const call = client.call('run', 'go', { id: 'a', on });
      up.end(messages.map(line).join(''));
      await call.then(
        (value) => seen.push(value),
        (error) => expect(error).toBeInstanceOf(TenonError),
      );
      expect(seen.filter((it) => typeof it !== 'string')).toEqual([]);
    });
    await fc.assert(property, SEEDED);
  });
});
