import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Executor } from '../commands/executor.js';
import { isInside } from '../paths.js';
import { type Guarded, identityOf, linkTarget, revertIntrusions } from './guarded-paths.js';
import { type Helper, startHelper } from './helper-process.js';
import type { Profile } from './protocol.js';
import { RemoteExecutor } from './remote-executor.js';
import type { Layout, SandboxOptions } from './sandbox.js';
import { diagnose, SandboxUnavailable } from './unavailable.js';

const START_MS = 60_000;
const PATROL_MS = 100;

/** One life of a sandbox: from its start until it dies, or its mounts no longer fit the files. */
export class Instance {
  /** Rejects with `SandboxUnavailable`. */
  readonly ready: Promise<void>;
  readonly #helper: Helper;
  readonly #remote: RemoteExecutor;
  readonly #guarded: Guarded;
  /** A mount goes with the file that it is on, as when `git config` replaces its file. */
  readonly #mounted: Map<string, string | undefined>;
  #patrol?: NodeJS.Timeout;
  #exemptions = 0;
  #isOver = false;

  constructor(layout: Layout, options: SandboxOptions) {
    const profile = profileFor(layout, options);
    this.#guarded = profile.guarded;
    const mounted = [...profile.writable, ...profile.readOnly, ...profile.hidden];
    this.#mounted = new Map(mounted.map((path) => [path, identityOf(path)]));
    for (const { path } of this.#guarded.paths) this.#mounted.delete(path);

    this.#helper = startHelper(profile, {
      path: options.env.PATH ?? '',
      temporary: options.temporary,
      allowHost: options.askAboutHost ?? (async () => false),
    });
    let onReady = () => {};
    this.ready = new Promise((resolve, reject) => {
      const timer = setTimeout(this.#helper.stop, START_MS).unref();
      onReady = () => resolve(clearTimeout(timer));
      this.#helper.gone.then((lastWords) => {
        this.#isOver = true;
        reject(diagnose(lastWords));
      });
    });
    this.#remote = new RemoteExecutor(this.#helper, {
      onReady,
      onFinishing: () => this.#inspect(),
      onBusy: (isBusy) => this.#setBusy(isBusy),
    });
  }

  readonly run: Executor = (request) => this.#remote.run(request);

  /** Whether it is alive, and still protects all that it should. */
  isSound(): boolean {
    if (this.#patrol) this.#inspect();
    return !this.#isOver && !this.#changedPath();
  }

  /** Runs work that may rightly make a protected path. The sandbox ends if it does. */
  async exempt<T>(work: () => Promise<T>): Promise<T> {
    if (this.#patrol) this.#inspect();
    this.#exemptions += 1;
    try {
      return await work();
    } finally {
      this.#endIfChanged();
      this.#exemptions -= 1;
    }
  }

  async close(): Promise<void> {
    this.#isOver = true;
    this.#helper.stop();
    await this.#helper.gone;
  }

  /** The timer also keeps Tenon alive while a command runs. */
  #setBusy(isBusy: boolean): void {
    this.#helper.setBusy(isBusy);
    clearInterval(this.#patrol);
    this.#patrol = isBusy ? setInterval(() => this.#inspect(), PATROL_MS) : undefined;
  }

  #inspect(): void {
    if (this.#exemptions > 0 || this.#isOver) return;
    try {
      for (const line of revertIntrusions(this.#guarded)) this.#remote.tell(line);
    } catch (error) {
      this.#remote.tell(`A protected path could not be put back: ${messageOf(error)}`);
    }
    if (this.#replacedPath()) this.#endIfChanged();
  }

  #endIfChanged(): void {
    const path = this.#changedPath();
    if (!path || this.#isOver) return;
    this.#remote.tell(`${path} was changed from outside, so the sandbox has to start again.`);
    this.#helper.setBusy(false);
    void this.close();
  }

  #replacedPath(): string | undefined {
    return [...this.#mounted].find(([path, identity]) => identityOf(path) !== identity)?.[0];
  }

  #changedPath(): string | undefined {
    const made = this.#guarded.paths.find(({ path, linkTo }) =>
      linkTo ? linkTarget(path) !== linkTo : identityOf(path),
    );
    return made?.path ?? this.#replacedPath();
  }
}

function profileFor(layout: Layout, options: SandboxOptions): Profile {
  const { writable, hidden = [], readable } = layout;
  const { env, hosts = [], quarantine = join(tmpdir(), 'tenon-blocked') } = options;
  const inReach = (layout.protected ?? []).filter((path) =>
    writable.some((folder) => isInside(folder, path)),
  );
  const pattern = [...writable, ...inReach, ...hidden].find((path) => /[*?[\]]/.test(path));
  if (pattern) {
    throw new SandboxUnavailable(`it would take ${pattern} for a pattern. Rename it without *?[].`);
  }
  // Seatbelt judges names, so it needs no watching.
  const needsMounts = process.platform === 'linux';
  const paths = (needsMounts ? inReach : [])
    .filter((path) => !identityOf(path) || linkTarget(path))
    .map((path) => ({ path, linkTo: linkTarget(path) }));
  return {
    writable: [...writable],
    readOnly: inReach.filter((path) => !paths.some((each) => each.path === path)),
    hidden: [...hidden],
    readable: readable && [...readable],
    hosts: [...hosts],
    upstream: {
      http: env.http_proxy ?? env.HTTP_PROXY,
      https: env.https_proxy ?? env.HTTPS_PROXY,
      noProxy: env.no_proxy ?? env.NO_PROXY,
    },
    guarded: { paths, quarantine },
  };
}
