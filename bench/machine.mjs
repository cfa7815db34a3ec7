// One machine of a cluster, with a scripted model. Usage: node bench/machine.mjs OPTIONS-AS-JSON
import { setTimeout as sleep } from 'node:timers/promises';
import { startServer, startWorker } from 'tenon/server';
import { scriptedModel } from 'tenon/testing';

const { serves, ...options } = JSON.parse(process.argv[2]);

/** A message is its own script, so that any worker can go on with it: `{ calls, ms }`. */
async function reply({ messages }) {
  const start = messages.findLastIndex((it) => it.role === 'user' && !it.notice);
  const { calls, ms } = JSON.parse(messages[start].content[0].text);
  const call = calls[messages.slice(start).filter(({ role }) => role === 'tool').length];
  await sleep(ms);
  return call ? { text: 'On to the next step.', calls: [call] } : 'All is done.';
}

// The scripted model keeps each request, which would count as the worker's memory.
const model = {
  ...scriptedModel([]),
  generate: (...args) => scriptedModel(reply).generate(...args),
};
const log = ({ level, message }) => level === 'error' && console.error(message);
const { url } = await (serves ? startServer : startWorker)({ port: 0, model, log, ...options });
process.on('message', () =>
  process.send({ cpu: process.cpuUsage(), memory: process.memoryUsage.rss() }),
);
process.on('disconnect', () => process.exit()).send({ url });
