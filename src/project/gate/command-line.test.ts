import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { requireProgram } from '../../../test/support/programs.js';
import { FileFinder } from '../../workspace/commands/file-finder.js';
import { parseCommandLine, ShellParseError } from './command-line.js';

const folder = makeFolder({
  a: '',
  ab: '',
  '.a': '',
  'b/a': '',
  'b/.b': '',
  é: '',
  'a b': '',
  '[': '',
});
const piece = fc.constantFrom(...'aab./*?[]{},~=:$!#\\\'" é', '..', "''", '"a"', '\\\n', '\\ ');
const text = fc.array(piece, { minLength: 1, maxLength: 7 }).map((pieces) => pieces.join(''));

function read(source) {
  try {
    return parseCommandLine(source);
  } catch (error) {
    if (error instanceof ShellParseError) return undefined;
    throw error;
  }
}

it('foresees every argument that bash makes of the words it claims to know', (context) => {
  requireProgram(context, 'bash', '--version');
  const property = fc.property(text, (args) => {
    const source = `printf '%s\\0' x ./${args}`.replace('./', /^[/"'\\.]/.test(args) ? 'b/' : '');
    const commands = read(source)?.commands;
    fc.pre(commands?.length === 1 && commands[0].words.every((word) => word.kind !== 'dynamic'));
    const words = commands[0].words.slice(2);
    const bash = spawnSync('bash', ['--norc', '-c', source], { cwd: folder, encoding: 'utf8' });
    fc.pre(bash.status === 0);

    const actual = bash.stdout.split('\0').slice(0, -1);
    const values = words.map((word) => word.value);
    const globs = words.filter((word) => word.kind === 'glob');
    const matches = globs.flatMap((glob) => new FileFinder().expand(folder, glob.value));
    const tidy = (paths) => paths.map((path) => path.replace(/\/+/g, '/'));
    if (globs.length === 0) expect(actual).toEqual(values);
    else expect(tidy([...values, ...matches])).toEqual(expect.arrayContaining(tidy(actual)));
  });
  fc.assert(property, { numRuns: 400 });
});

it('reads any text, or says that it cannot', () => {
  const syntax = fc.constantFrom(...'a ;&|()<>{}$`"\'\\\n#', '$(', '<<', 'if ', 'cd ', '((', '[[ ');
  const property = fc.property(fc.array(syntax, { maxLength: 30 }), (pieces) => {
    expect(() => read(pieces.join(''))).not.toThrow();
  });
  fc.assert(property, { numRuns: 2_000 });
});
