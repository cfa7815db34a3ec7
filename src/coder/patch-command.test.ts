import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { coding } from '../../test/support/coding.js';
import { patch } from '../../test/support/patches.js';
import { call, ofType } from '../../test/support/runs.js';

const { input } = patch('*** Add File: new', "+it's $HOME");
const script = `apply_patch <<'PATCH'\n${input}\nPATCH`;

async function running(command, id = 'openai/gpt-5.5') {
  const thread = coding({ '/': [call('run_command', command), 'Done'] }, { checks: false });
  thread.model.like = id;
  const [{ name, result }] = ofType(await thread.run(), 'tool.finished');
  return { ...thread, name, text: result.content[0].text };
}

test.for([[script], [['apply_patch', input]]])('the command %j is a patch', async ([command]) => {
  const { name, read } = await running({ command });
  expect([name, read('new')]).toEqual(['apply_patch', "it's $HOME\n"]);
});

test.for([
  [{ command: `${script}\ntouch ran` }],
  [{ command: `touch ran && ${script}` }],
  [{ command: script, workdir: 'web' }],
  [{ command: script }, 'anthropic/claude-opus-5-6'],
])('nothing of %j runs', async ([command, model]) => {
  const { text, cwd } = await running(command, model);
  expect(text).toContain('apply_patch is not a shell command');
  expect(readdirSync(cwd).filter((it) => ['new', 'ran'].includes(it))).toEqual([]);
});
