import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TenonError } from '../../core/errors.js';
import { updateFile } from '../../system/update-file.js';

const [IV_BYTES, TAG_BYTES] = [12, 16];
const MIN_KEY_CHARACTERS = 32;

function keyInEnvironment(): string | undefined {
  return process.env.TENON_SECRET_KEY?.trim() || undefined;
}

/** Machines that share a Postgres database cannot share a key file. */
export function assertKeyInEnvironment(): void {
  if ((keyInEnvironment()?.length ?? 0) < MIN_KEY_CHARACTERS)
    throw new TenonError(
      'usage',
      'With Postgres, give every process the same TENON_SECRET_KEY. Make one with: openssl rand -hex 32',
    );
}

/** Encrypts the secrets that go into the database. The key is never in the database or its backups. */
export class Vault {
  readonly #home: string;

  constructor(home: string) {
    this.#home = home;
  }

  /** `owner` names the secret's row, so that a copy in another row does not decrypt. This is a stored format. */
  async seal(text: string, owner: string): Promise<string> {
    const file = this.#file;
    if (!keyInEnvironment() && !existsSync(file)) {
      await updateFile(file, () =>
        existsSync(file) ? readFileSync(file, 'utf8') : `${randomBytes(32).toString('hex')}\n`,
      );
    }
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key(), iv).setAAD(Buffer.from(owner));
    return Buffer.concat([iv, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString(
      'base64',
    );
  }

  open(sealed: string, owner: string): string {
    const bytes = Buffer.from(sealed, 'base64');
    try {
      const cipher = createDecipheriv('aes-256-gcm', this.#key(), bytes.subarray(0, IV_BYTES));
      cipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([
        cipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)),
        cipher.final(),
      ]).toString();
    } catch {
      const fix = "Restore the server's secret.key or TENON_SECRET_KEY, or give the secrets again.";
      throw new TenonError('usage', `A stored secret cannot be decrypted. ${fix}`);
    }
  }

  get #file(): string {
    return join(this.#home, 'secret.key');
  }

  #key(): Buffer {
    const text = keyInEnvironment() ?? readFileSync(this.#file, 'utf8').trim();
    if (text.length >= MIN_KEY_CHARACTERS) return createHash('sha256').update(text).digest();
    throw new TenonError(
      'usage',
      `The secret key needs ${MIN_KEY_CHARACTERS} random characters or more.`,
    );
  }
}
