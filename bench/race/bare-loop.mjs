// The least that an agent in Node can do: no prompt, no storage, no gate.
import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

const TOOLS = {
  read_file: ({ path }) => readFileSync(path, 'utf8'),
  run_command: ({ command }) => execSync(command).toString(),
};
const tools = Object.keys(TOOLS).map((name) => ({ type: 'function', function: { name } }));

for (const messages = [{ role: 'user', content: 'Go' }]; ; ) {
  const response = await new Promise((resolve) =>
    request(`${process.argv[2]}/v1/chat/completions`, { method: 'POST' }, resolve).end(
      JSON.stringify({ messages, tools }),
    ),
  );
  const reply = JSON.parse((await text(response)).split('\n')[0].slice('data: '.length)).choices[0]
    .delta;
  const [call] = reply.tool_calls ?? [];
  if (!call) process.exit();
  messages.push(reply, {
    role: 'tool',
    content: TOOLS[call.function.name](JSON.parse(call.function.arguments)),
  });
}
