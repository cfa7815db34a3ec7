// `npm start`. npm runs scripts in the clone, but paths should mean what they did where it was typed.
await import('./ready.mjs');

process.chdir(process.env.INIT_CWD ?? '.');

// The agent's commands must see the user's environment, not npm's view of Tenon's own package.
for (const name of Object.keys(process.env)) {
  if (/^npm_|^INIT_CWD$/.test(name)) delete process.env[name];
}
const path = process.env.PATH.split(':');
process.env.PATH = path.slice(path.findIndex((it) => it.endsWith('node-gyp-bin')) + 1).join(':');

await import(new URL('../dist/cli.cjs', import.meta.url));
