import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Instruction } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { isListed, REGISTRIES } from '../../project/confinement/hosts.js';
import { JAIL_ROOT } from '../../workspace/sandbox/jail.js';
import { Box } from '../box/box.js';
import { Masker } from '../box/masker.js';
import type { Environment } from '../data/environments.js';
import type { Branch } from './branch.js';
import { LOGS, startServices } from './services.js';
import { type Site, setUp } from './setup.js';
import { certificateVariables, variablesFor } from './variables.js';
import { type Author, WorkingCopy } from './working-copy.js';

const MAKE_FOLDERS = 'rm -rf logs tmp 2>/dev/null || true; mkdir -p work home tools/bin logs tmp';

export interface QuartersOptions {
  threadId: string;
  /** The server's own folder, and the jail's. */
  home: string;
  boxFolder: string;
  branches: readonly Branch[];
  author: Author;
  environment: Environment;
  secrets: Record<string, string>;
}

/** One life of a thread's jail, with its working copies, its setup and its services. */
export class Quarters {
  readonly box: Box;
  readonly masker: Masker;
  readonly parts: Site['parts'];
  readonly environment: Environment;
  readonly #site: Site;
  readonly #network: { isSettingUp: boolean };
  /** Its copies were checked out by this very jail, and no agent has been in them. */
  #isFresh = false;

  static async open(options: QuartersOptions): Promise<Quarters> {
    const { threadId, home, boxFolder, branches, author, environment, secrets } = options;
    const cacheFolder = join(home, 'setups', environment.id);
    for (const folder of [boxFolder, cacheFolder])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    const [masker, network] = [new Masker(secrets), { isSettingUp: false }];
    const box = await Box.start({
      threadId,
      folder: boxFolder,
      readable: [
        cacheFolder,
        ...branches.flatMap(({ borrowed }) => borrowed),
        ...Object.values(certificateVariables()),
      ],
      hidden: [home],
      variables: variablesFor(author, { ...environment.variables, ...secrets }),
      masker,
      allowHost: (host) =>
        isListed([...environment.hosts, ...(network.isSettingUp ? [REGISTRIES] : [])], host),
    });
    const parts = branches.map((branch) => ({
      branch,
      copy: new WorkingCopy(box, branch.checkout.repo, branch.name, author),
    }));
    const cwd = (parts.length === 1 && parts[0]?.copy.folder) || join(JAIL_ROOT, 'work');
    return new Quarters({ box, boxFolder, cwd, parts, environment, cacheFolder }, masker, network);
  }

  private constructor(site: Site, masker: Masker, network: { isSettingUp: boolean }) {
    this.box = site.box;
    this.parts = site.parts;
    this.environment = site.environment;
    this.masker = masker;
    this.#site = site;
    this.#network = network;
  }

  async checkOut(): Promise<void> {
    await this.box.script(JAIL_ROOT, MAKE_FOLDERS);
    const made = this.parts.map(async ({ branch, copy }) =>
      copy.ensure({ tip: await branch.tip(), base: branch.base, borrowed: branch.borrowed }),
    );
    this.#isFresh = !(await Promise.all(made)).includes(false);
  }

  /** Runs the setup if that is due, starts the services, and opens the project. */
  async makeReady(run: Run): Promise<void> {
    const isFresh = this.#isFresh;
    this.#isFresh = false;
    this.#network.isSettingUp = true;
    await setUp(this.#site, run, isFresh).finally(() => {
      this.#network.isSettingUp = false;
    });
    await startServices(this.#site, run);
    await this.box.request({ method: 'open', cwd: this.#site.cwd, home: join(JAIL_ROOT, 'tenon') });
  }

  get briefing(): Instruction {
    const { hosts, services, secrets } = this.environment;
    const names = this.parts.map(({ branch }) => branch.checkout.repo);
    const lines = [
      `You work on a server, in a copy of the project, on the branch ${this.parts[0]?.branch.name}. The user is probably away, so do not stop to ask what you can decide.`,
      'When you finish, Tenon commits all changes and pushes that branch. Do not push or switch branches. There is no remote here.',
      names.length > 1 &&
        `The folders ${names.join(', ')} are each a git repository: run git in them. Files beside them are not kept.`,
      `Commands cannot leave the sandbox, and reach ${hosts.length > 0 ? `only these hosts: ${hosts.join(', ')}` : 'no other host'}. If you need one, tell the user to add it to the environment.`,
      services.length > 0 &&
        `These services are running on localhost, with their logs in ${LOGS}: ${services.map((it) => it.name ?? it.command).join('; ')}.`,
      Object.keys(secrets).length > 0 &&
        `Commands have the secrets ${Object.keys(secrets).join(', ')} as variables. You see them masked. Never write one into a file of the project.`,
    ];
    return { path: 'Tenon', text: lines.filter(Boolean).join('\n') };
  }
}
