// How each agent is started without approvals, and how it reads a file and runs a command.
import { fileURLToPath } from 'node:url';
import { fileOf, piOn } from '../peers.mjs';
import { CLI } from '../scratch.mjs';

const WINDOW = 1_000_000;

const toolsNamed = (read, pathKey, shell) => ({
  read: (path) => ({ name: read, input: { [pathKey]: path } }),
  shell: (command) => ({ name: shell, input: { command } }),
});

export const tenon = (...flags) => ({
  ...toolsNamed('read_file', 'path', 'run_command'),
  start: (url) => ({
    argv: [
      process.execPath,
      CLI,
      '-p',
      '--model',
      'openai-compatible/instant',
      '--context-window',
      `${WINDOW}`,
      '--max-steps',
      '10000',
      ...flags,
    ],
    env: { OPENAI_COMPATIBLE_BASE_URL: `${url}/v1` },
  }),
});

function codex(mode) {
  // Its default model calls its tools from a line of JavaScript, and reads with cat.
  const shell = (cmd) => ({
    name: 'exec',
    input: `const ran = await tools.exec_command(${JSON.stringify({ cmd })}); text(ran.output)`,
  });
  const start = (url) => {
    const settings = {
      model: '"gpt-6.3-astra"',
      model_provider: '"own"',
      approval_policy: '"never"',
      sandbox_mode: `"${mode}"`,
      check_for_update_on_startup: false,
      'analytics.enabled': false,
      'feedback.enabled': false,
      'model_providers.own': `{ name = "own", base_url = "${url}/v1", wire_api = "responses" }`,
    };
    const files = {
      '.codex/config.toml': Object.entries(settings)
        .map(([key, value]) => `${key} = ${value}\n`)
        .join(''),
    };
    return {
      argv: [process.execPath, fileOf('codex', '@openai/codex/bin/codex.js'), 'exec', 'Go'],
      files,
    };
  };
  return { peer: 'codex', start, shell, read: (path) => shell(`cat ${path}`) };
}

export const AGENTS = {
  'bare loop': {
    ...toolsNamed('read_file', 'path', 'run_command'),
    start: (url) => ({
      argv: [process.execPath, fileURLToPath(new URL('bare-loop.mjs', import.meta.url)), url],
    }),
  },
  Tenon: tenon('--permissions', 'full', 'Go'),
  'Tenon, sandboxed': tenon('Go'),
  pi: {
    peer: 'pi',
    ...toolsNamed('read', 'path', 'bash'),
    start: (url) =>
      piOn({ baseUrl: `${url}/v1`, model: 'instant', contextWindow: WINDOW }, '-p', 'Go'),
  },
  'Claude Code': {
    peer: 'claude',
    ...toolsNamed('Read', 'file_path', 'Bash'),
    start: (url) => ({
      argv: [
        fileOf('claude', `@anthropic-ai/claude-code-linux-${process.arch}/claude`),
        '--allowedTools',
        'Read,Bash',
        '--permission-mode',
        'dontAsk',
        '-p',
        'Go',
      ],
      env: {
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: 'none',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      },
    }),
  },
  Codex: codex('danger-full-access'),
  'Codex, sandboxed': codex('workspace-write'),
};
