import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import type { ToolResult } from '../../core/tool-result.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { RizaAccount } from '../../workspace/snippets/run-at-riza.js';
import { LANGUAGES, LIMITS, type SnippetOutcome } from '../../workspace/snippets/snippet.js';
import type { ProjectEnvironment } from '../environment.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { commandResult } from './results.js';

const RESULT_CHARACTERS = 16_000;

const inputSchema = z.object({
  language: z.enum(LANGUAGES),
  code: z.string(),
  input: z.string().optional().describe('stdin'),
});

export function executeCodeTool(
  { place, home, env }: ProjectEnvironment,
  riza?: RizaAccount,
  addedFolders: () => readonly string[] = () => [],
): ProjectTool {
  return projectTool({
    name: 'execute_code',
    description: 'Run a snippet and see what it prints. No network, project files or kept state.',
    inputSchema,
    display: { kind: 'execute', title: 'Execute', subject: ['language'] },
    readOnly: true,
    access: () => [],
    async execute(snippet, { signal, onOutput }) {
      checkSize('code', snippet.code, LIMITS.codeCharacters);
      checkSize('input', snippet.input ?? '', LIMITS.inputCharacters);
      const options = { env, limits: LIMITS, signal };
      if (riza) {
        const { runAtRiza } = await import('../../workspace/snippets/run-at-riza.js');
        return finished(await runAtRiza(snippet, { ...options, ...riza }));
      }
      const { runInSandbox } = await import('../../workspace/snippets/run-in-sandbox.js');
      return finished(
        await runInSandbox(snippet, {
          ...options,
          root: place.root,
          added: addedFolders(),
          home,
          onOutput,
        }),
      );
    },
  });
}

function checkSize(name: string, text: string, limit: number): void {
  if (text.length <= limit) return;
  throw new Error(`The ${name} is over its limit of ${limit} characters. Send less.`);
}

function finished({ output, exitCode, limit }: SnippetOutcome): ToolResult {
  const shown = clipMiddle(visibleText(output).trimEnd(), RESULT_CHARACTERS);
  const ending = limit ? `It reached the ${limit}.` : `Exit code ${exitCode}.`;
  const note = shown ? ending : `It printed nothing. ${ending}`;
  return commandResult(shown, note, { summary: limit ?? `exit ${exitCode}`, exitCode });
}
