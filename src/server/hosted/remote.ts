import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import { Masker } from '../../core/masker.js';
import { settingsAsVariables } from '../../workspace/git/read-only.js';
import type { Database } from '../data/database.js';
import { type Repo, repoNamed } from '../data/repos.js';
import type { Vault } from '../data/vault.js';
import { runServerGit, type ServerRepository } from './server-git.js';

/** A repository as it is registered at this moment, since its token may have been replaced. */
export type Access = Repo & { token?: string };

/** A branch, or a commit that may no longer be on any branch. */
export type Source = string | { commit: string };

const REFUSED = /Authentication failed|could not read Username|\b40[13]\b|Permission denied/;

/** A registered repository. Its token goes to git in the environment, and into no file, argument or message. */
export class Remote {
  readonly access: () => Promise<Access>;

  constructor({ db, vault }: { db: Database; vault: Vault }, orgId: string, name: string) {
    this.access = async () => {
      const repo = await repoNamed(db, orgId, name);
      return { ...repo, token: repo.sealedToken && vault.open(repo.sealedToken, repo.id) };
    };
  }

  /** The default branch comes first. */
  async branches(into: ServerRepository, signal?: AbortSignal): Promise<string[]> {
    const listing = await this.#git(
      into,
      'read',
      (url) => ['ls-remote', '--symref', url, 'HEAD', 'refs/heads/*'],
      signal,
    );
    const names = listing.matchAll(/^ref: refs\/heads\/(.+)\tHEAD$|\trefs\/heads\/(.+)$/gm);
    return [...new Set(Array.from(names, ([, head, other]) => head ?? other ?? ''))];
  }

  async defaultBranch(into: ServerRepository, signal?: AbortSignal): Promise<string> {
    const listing = await this.#git(
      into,
      'read',
      (url) => ['ls-remote', '--symref', url, 'HEAD'],
      signal,
    );
    const [, branch] = /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing) ?? [];
    if (branch) return branch;
    throw new TenonError(
      'usage',
      `${(await this.access()).name} has no default branch. Give it a first commit, or name a branch.`,
    );
  }

  async tipOf(
    into: ServerRepository,
    branch: string,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const listing = await this.#git(into, 'read', (url) => ['ls-remote', url, ref], signal);
    return listing
      .split('\n')
      .map((line) => line.split('\t'))
      .find(([, name]) => name === ref)?.[0];
  }

  /** Fetches `source` to `ref` in `into`, and gives its commit. */
  async fetch(
    into: ServerRepository,
    source: Source,
    ref: string,
    signal?: AbortSignal,
  ): Promise<string> {
    const flags = ['--quiet', '--no-tags', '--no-recurse-submodules', '--keep'];
    await this.#git(
      into,
      'fetch from',
      (url) => [
        'fetch',
        ...flags,
        url,
        `+${typeof source === 'string' ? `refs/heads/${source}` : source.commit}:${ref}`,
      ],
      signal,
    );
    return into.run(['rev-parse', '--verify', ref]);
  }

  /** Pushes only this branch, and never by force. */
  async push(from: ServerRepository, commit: string, branch: string): Promise<void> {
    await this.#git(from, 'push to', (url) => [
      'push',
      '--quiet',
      '--no-follow-tags',
      url,
      `${commit}:refs/heads/${branch}`,
    ]);
  }

  async #git(
    repository: ServerRepository,
    verb: string,
    argsFor: (url: string) => string[],
    signal?: AbortSignal,
  ): Promise<string> {
    const { name, url, forge, token } = await this.access();
    const user = forge === 'gitlab' || /gitlab/.test(url) ? 'oauth2' : 'x-access-token';
    const basic = Buffer.from(`${user}:${token}`).toString('base64');
    const hasHeader = token && /^https?:/.test(url);
    const env = settingsAsVariables(
      hasHeader
        ? [[`http.${new URL(url).origin}/.extraHeader`, `Authorization: Basic ${basic}`]]
        : [],
      {},
    );
    const { code, stdout, stderr } = await runServerGit(repository.folder, argsFor(url), {
      env: env as Record<string, string>,
      signal,
    });
    if (code === 0) return stdout.toString();
    if (stderr.includes('denyCurrentBranch'))
      throw new TenonError(
        'failed',
        `The thread's branch is checked out in ${name}, so git will not update it. Switch to another branch there.`,
      );
    const said = preview(
      new Masker(Object.entries(token ? { token, credentials: basic } : {})).text(
        stderr.replace(/^hint:.*/gm, ''),
      ),
      1_500,
    );
    const fix = REFUSED.test(stderr)
      ? ` An admin can give it a token that may read and push, in Settings or with: tenon repo add ${name} URL --org ORG --token-stdin`
      : '';
    throw new TenonError('failed', `Tenon could not ${verb} ${name}: ${said}${fix}`);
  }
}
