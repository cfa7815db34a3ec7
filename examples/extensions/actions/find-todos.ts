import { defineActionBlock } from 'tenon';
import * as z from 'zod';

export default defineActionBlock({
  name: 'find-todos',
  description: 'Lists the TODO comments of the files that git tracks',
  inputSchema: z.object({ folder: z.string().default('.') }),
  readOnly: true,
  timeoutMs: 30_000,
  async execute({ folder }, host) {
    const { exitCode, output } = await host.terminal.run([
      'git',
      'grep',
      '-n',
      'TODO',
      '--',
      folder,
    ]);
    // Git exits with 1 when nothing matches.
    if (exitCode !== 0 && exitCode !== 1) throw new Error(output);
    return { todos: output.split('\n').filter(Boolean) };
  },
});
