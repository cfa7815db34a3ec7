import { expect, onTestFinished } from 'vitest';
import { eventually, jsonLines, newUser, newUserWithModel } from './command.js';

/** The built `tenon serve` with a scripted model, and a user of it who has no provider key. */
export async function newTeam(script, { files, env, flags = [] } = {}) {
  const operator = await newUserWithModel(script, { env });
  let running = null;
  async function serve(port = '0') {
    running = operator.start(['serve', '--port', port, ...flags]);
    await eventually(() => expect(running.output.stdout).toMatch(/"listening".*\n/));
    return jsonLines(running.output.stdout).find(({ url }) => url).url;
  }
  const url = await serve();
  onTestFinished(() => void running.child.kill('SIGKILL'));
  const { stdout } = await operator.tenon('token', 'create', '--org', 'acme', '--user', 'ann');
  const token = stdout.trim();
  return {
    url,
    token,
    operator,
    requests: operator.requests,
    user: newUser({ files, env: { TENON_URL: url, TENON_API_KEY: token } }),
    /** Ends the server, and gives its exit code. */
    async end(signal) {
      running.child.kill(signal);
      return (await running.done).code;
    },
    restart: () => serve(new URL(url).port),
    get: async (path) =>
      (await fetch(`${url}/v1${path}`, { headers: { authorization: `Bearer ${token}` } })).json(),
  };
}
