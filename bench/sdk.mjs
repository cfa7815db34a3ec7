// Tenon's agent beside the Vercel AI SDK's, on the same scripted model: npm run build && node bench/sdk.mjs
import { execFileSync } from 'node:child_process';
import { loadavg } from 'node:os';
import { fileURLToPath } from 'node:url';

const ROUNDS = 9;
const CHILD = fileURLToPath(new URL('sdk-case.mjs', import.meta.url));

const CASES = {
  'import, ms': ['import'],
  'import and first answer, ms': ['first'],
  'step of 20, ms': ['steps', 20],
  'step of 200, ms': ['steps', 200],
};

const measure = (...args) =>
  Number(execFileSync(process.execPath, [CHILD, ...args.map(String)], { env: {} }));

const median = (values) => Number(values.sort((a, b) => a - b)[values.length >> 1].toFixed(2));

const table = {};
for (const [name, args] of Object.entries(CASES)) {
  const times = { tenon: [], 'ai-stream': [], 'ai-generate': [] };
  // The cases alternate, so that a busy moment affects all of them alike.
  for (let round = 0; round < ROUNDS; round++) {
    for (const sdk of Object.keys(times)) times[sdk].push(measure(sdk, ...args));
  }
  table[name] = Object.fromEntries(Object.entries(times).map(([sdk, all]) => [sdk, median(all)]));
}
table['100 children, peak MB'] = { tenon: Math.round(measure('tenon', 'children', 100)) };
table['100 coders, peak MB'] = { tenon: Math.round(measure('tenon', 'coders', 100)) };
console.table(table);
console.log(`Medians of ${ROUNDS} new processes. Load average: ${loadavg()[0].toFixed(1)}`);
