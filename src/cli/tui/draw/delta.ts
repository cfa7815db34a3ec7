import { runProgram } from '../../../system/process-run.js';
import { trustedPath } from '../../../workspace/trusted-path.js';
import { renderDiff } from './diff.js';
import { hasColour } from './style.js';
import { sanitize } from './text.js';

const LIMITS = { timeoutMs: 5_000, maxBytes: 32_000_000 };

const FLAGS = [
  '--paging=never',
  '--detect-dark-light=never',
  '--line-numbers',
  '--keep-plus-minus-markers',
  '--hunk-header-style=omit',
];

/**
 * The "erase to end of line" sequence, with which delta extends a row's background. It is removed.
 * The renderer shows any other non-style sequence as text.
 */
const FILL = /\p{Cc}\[0?K/gu;

export type DiffDrawer = (patch: string, width: number) => Promise<string[]>;

/**
 * Returns a function that draws patches with the `delta` program, and falls back to `renderDiff`
 * for good once delta fails.
 */
export function diffDrawer(projectRoot: string): DiffDrawer {
  const { HOME, XDG_CONFIG_HOME, BAT_THEME, COLORTERM, DELTA_FEATURES, TERM } = process.env;
  const PATH = trustedPath(process.env.PATH, [projectRoot]);
  const env = { HOME, XDG_CONFIG_HOME, BAT_THEME, COLORTERM, DELTA_FEATURES, TERM, PATH };
  let hasDelta = hasColour();
  return async (patch, width) => {
    if (!hasDelta) return renderDiff(patch, width);
    // A tool call's patch has no `diff` header, and the call's own line already names the file.
    const heading = patch.startsWith('diff ') ? [] : ['--file-style=omit'];
    const args = [...FLAGS, ...heading, `--width=${width}`];
    const input = [Buffer.from(sanitize(patch))];
    // Run outside the project, so that its git configuration cannot affect what delta executes.
    const result = await runProgram('delta', args, { cwd: '/', env, input, ...LIMITS }).catch(
      () => undefined,
    );
    const output =
      result?.code === 0
        ? result.stdout
            .toString()
            .replace(FILL, '')
            .replace(/^\n+|\n+$/g, '')
        : '';
    hasDelta = output !== '';
    return hasDelta ? output.split('\n') : renderDiff(patch, width);
  };
}
