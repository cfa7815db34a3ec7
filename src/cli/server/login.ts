import { TenonError } from '../../core/errors.js';
import { saveToken, serverUrl, tokenFor } from '../../settings/logins.js';
import { saveSetting } from '../../settings/save-settings.js';
import { readSettings } from '../../settings/settings-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { stderr } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { askSecret, canAsk } from '../prompts.js';
import { greet, validateToken } from './connect.js';

const WAIT_MS = 15_000;

/** `tenon login URL`. The token is never an argument, because other users can see arguments. */
export async function login(typed: string): Promise<void> {
  const [url, home] = [serverUrl(typed), tenonHome()];
  await readSettings(home);
  if (/^http:\/\/(?!(localhost|127\.0\.0\.1|\[::1\])(:|\/|$))/.test(url)) {
    stderr.line(
      'This address is not https, so your token and your code cross the network as they are.',
      'yellow',
    );
  }
  const token = validateToken(await readToken());
  const { user, org } = await greet({ url, token }, WAIT_MS);
  await saveToken(home, url, token);
  await saveSetting(home, 'server', url);
  stderr.line(`You are ${user.name} of ${org.name} at ${url}.`, 'green');
  stderr.line(
    'Tenon now runs its loop there, so what its tools read goes there too. --standalone does without.',
  );
}

export async function logout(typed: string | undefined): Promise<void> {
  const home = tenonHome();
  const { server } = await readSettings(home);
  const address = typed ?? server;
  const url = address && serverUrl(address);
  if (!url || !tokenFor(home, url))
    throw new TenonError('usage', 'You are not signed in to that server.');
  await saveToken(home, url, undefined);
  if (server && serverUrl(server) === url) await saveSetting(home, 'server', undefined);
  stderr.line(`The token for ${url} is forgotten here. It works elsewhere until it is revoked.`);
}

async function readToken(): Promise<string> {
  const given = process.env.TENON_API_KEY?.trim();
  if (canAsk()) return given || askSecret('Paste your token');
  return (await readPipedInput(!given)).trim() || given || '';
}
