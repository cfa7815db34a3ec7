// Unix sockets and ports. Every connection here is to a server that the test starts.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually, fileAppears } from '../support/command.js';
import { makeFolder } from '../support/folders.js';
import {
  fetching,
  onLinux,
  sandboxedProject,
  serving,
  startLoopbackServer,
  YES,
} from '../support/sandboxed.js';

const JOB = { background: true };
const visit = async (port) => (await fetch(`http://127.0.0.1:${port}/`)).text();

describe('a Unix socket', () => {
  onLinux.for(['/tmp/own.sock', 'own.sock', '~/own.sock', '~/.cache/pip/own.sock'])(
    'that a job opens at %s is reached by later commands',
    async (path, context) => {
      const inHome = { '.cache/pip/wheel': '' };
      const { run, root, userHome, asked } = await sandboxedProject(context, { inHome });
      const socketPath = path.replace('~', userHome);
      await run(serving(socketPath, 'OWN'), JOB);
      await fileAppears(root, 'listening');
      await run('true > between');
      expect([(await run(fetching({ socketPath }))).text, asked]).toEqual([
        expect.stringMatching(/^OWN\nExit code 0/),
        [],
      ]);
    },
  );

  const places = {
    'a temporary folder': () => makeFolder(),
    'a cache': ({ userHome }) => join(userHome, '.cache/pip'),
    'a toolchain': ({ userHome }) => join(userHome, '.pyenv'),
    'the project': ({ root }) => root,
  };
  const cases = Object.keys(places).flatMap((place) =>
    ['before', 'after'].map((it) => [place, it]),
  );

  onLinux.for(cases)(
    "of the user's in %s, opened %s the sandbox starts, is out of reach",
    async ([place, when], context) => {
      const inHome = { '.cache/pip/wheel': '', '.pyenv/version': '' };
      const project = await sandboxedProject(context, { inHome });
      if (when === 'after') await project.run('true > started');
      const socketPath = join(places[place](project), 's');
      const { visits } = await startLoopbackServer(socketPath);
      for (const run of [project.run, project.runInPlan]) {
        expect((await run(fetching({ socketPath }))).text).toMatch(/connect E[A-Z]+/);
      }
      expect(visits).toEqual([]);
    },
  );
});

describe("a job's server", () => {
  /** The address comes with whichever call or notice follows the job's start. */
  async function announcement({ project, call }, started) {
    const heard = [started.text];
    return eventually(async () => {
      heard.push(...(await project.notices('all')), (await call('list_directory')).text);
      const [line, port] = /.*http:\/\/localhost:(\d+).*/.exec(heard.join('\n'));
      return { line, port: Number(port) };
    });
  }

  test('is reached by the user and by the agent, until the job ends', async (context) => {
    const project = await sandboxedProject(context);
    const started = await project.run(serving(0, 'DEV'), JOB);
    const { port } = await announcement(project, started);
    expect(await visit(port)).toBe('DEV');
    const inside = fetching({ port: Number(project.read('listening')) });
    expect((await project.run(inside)).text).toMatch(/^DEV\n/);

    await project.call('job', { id: Number(/\d+/.exec(started.text)[0]), stop: true });
    await eventually(() => expect(visit(port)).rejects.toThrow());
    expect(project.asked).toEqual([]);
  });

  onLinux("gets another port outside when the user's server has its own", async (context) => {
    const { port: taken } = await startLoopbackServer();
    const project = await sandboxedProject(context);
    const { line, port } = await announcement(
      project,
      await project.run(serving(taken, 'DEV'), JOB),
    );
    expect(line).toContain(`port ${taken} is taken`);
    expect([await visit(port), await visit(taken)]).toEqual(['DEV', 'PONG']);
    expect((await project.run(fetching({ port: taken }))).text).toMatch(/^DEV\n/);
  });

  onLinux("outside the sandbox is reached by the agent, and the user's is not", async (context) => {
    const users = await startLoopbackServer();
    const { run, root, read } = await sandboxedProject(context, { answers: [YES] });
    await run(serving(0, 'DEV'), { ...JOB, unsandboxed: true });
    await fileAppears(root, 'listening');
    const port = Number(read('listening'));
    expect((await run(fetching({ port }))).text).toMatch(/^DEV\n/);
    expect(await visit(port)).toBe('DEV');
    expect((await run(fetching({ port: users.port }))).isError).toBe(true);
    expect(users.visits).toEqual([]);
  });
});
