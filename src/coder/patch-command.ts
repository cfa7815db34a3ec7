// In Codex, `apply_patch` is also a shell command, so GPT models sometimes send a patch as one.
// A shell would report a missing command, and then run the rest of the script on unpatched code.
import { understandArguments } from '../core/arguments.js';
import type { Tool } from '../core/tool.js';

const RUNS_PATCH = /(^|[\n;&|])[ \t]*apply_?patch[ \t]*(<<|['"])/;
const HERE_DOCUMENT = /^apply_?patch *<< *(['"]?)(\w+)\1\n(?<patch>(?:(?!\2\n).*\n)+)\2$/;
const ARGUMENT = /^apply_?patch '(?<patch>(?:[^']|'\\'')*)'$/;

/** Has `run_command` pass a command that is only a patch on to `apply_patch`, and refuse any other patch. */
export function withPatchCommand(tools: readonly Tool[]): readonly Tool[] {
  const patchTool = tools.find(({ name, isBuiltIn }) => isBuiltIn && name === 'apply_patch');
  const forwardOf =
    (tool: Tool): Tool['forward'] =>
    async (given) => {
      const { command, cwd } = understandArguments(tool, given);
      const script = typeof command === 'string' ? command.trim() : '';
      if (!script.includes('*** Begin Patch') || !RUNS_PATCH.test(script)) return undefined;
      const patch =
        HERE_DOCUMENT.exec(script)?.groups?.patch ??
        ARGUMENT.exec(script)?.groups?.patch?.replaceAll("'\\''", "'");
      if (patchTool && patch && (!cwd || cwd === '.'))
        return { tool: patchTool, input: { input: patch } };
      const advice = patchTool
        ? 'Send the patch to the apply_patch tool, and run any other command in a call of its own.'
        : 'Change files with your editing tools.';
      throw new Error(`Nothing ran, because apply_patch is not a shell command here. ${advice}`);
    };
  return tools.map((it) =>
    it.isBuiltIn && it.name === 'run_command' ? { ...it, forward: forwardOf(it) } : it,
  );
}
