import { inspect } from 'node:util';
import { CommanderError } from 'commander';
import { codeOf, messageOf } from '../core/errors.js';
import { EXIT, exitCodeOf } from './exit-code.js';
import { stderr } from './output/terminal.js';
import { createProgram } from './program.js';

const program = createProgram();

function report(error: unknown): number {
  // Commander has already said what is wrong, or printed the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  stderr.line(program.opts().debug ? inspect(error) : messageOf(error), 'red');
  return exitCodeOf(codeOf(error));
}

// What a user's agent logs must not get into an answer or into JSON.
Object.assign(console, { log: console.error, info: console.error, debug: console.error });

// A reader that has gone, as after `| head`, is no reason to crash.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
process.on('uncaughtException', (error) => process.exit(report(error)));

void program
  .parseAsync()
  .catch((error) => {
    process.exitCode = report(error);
  })
  // A user's code may have left a timer or a socket open, which must not keep the command alive.
  .then(() => process.stdout.write('', () => setTimeout(() => process.exit(), 500).unref()));
