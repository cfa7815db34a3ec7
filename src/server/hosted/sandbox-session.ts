import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Masker } from '../../core/masker.js';
import type { Instruction } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import type { EarlierChanges } from '../../project/checks/earlier-changes.js';
import { JobPorts } from '../../workspace/sandbox/job-ports.js';
import { SandboxUnavailable } from '../../workspace/sandbox/unavailable.js';
import type { Environment } from '../data/environments.js';
import type { Personal, Rules } from '../personal.js';
import type { Branch, WorkspaceRepo } from './branch.js';
import { restoreCheckpoint } from './checkpoints.js';
import { Network } from './network.js';
import { withPersonalHome } from './personal-home.js';
import { HostedSandbox, type HostedSandboxOptions } from './sandbox/hosted-sandbox.js';
import type { SnapshotPlaces } from './sandbox/methods.js';
import { startServices } from './services.js';
import { type SetupContext, setUp } from './setup.js';
import {
  type Author,
  certificateVariables,
  unsandboxedVariables,
  variablesFor,
} from './variables.js';
import { WorkingCopy } from './working-copy.js';

const MAKE_FOLDERS = 'rm -rf logs tmp 2>/dev/null || true; mkdir -p work home tools/bin logs tmp';

/** Where a thread of `tenon web` keeps what it writes to the home. */
export function homeLayerOf(sandboxFolder: string): string {
  return `${sandboxFolder}.layer`;
}

export interface SandboxSessionOptions {
  threadId: string;
  /** The server's own folder, and the sandbox's. */
  home: string;
  sandboxFolder: string;
  branches: readonly Branch[];
  author: Author;
  environment: Environment;
  secrets: Record<string, string>;
  masker: Masker;
  /** Only in `tenon web`, which asks its user for more, and does without a sandbox if it must. */
  personal?: Pick<Personal, 'rules' | 'root' | 'path'>;
}

/** One life of a thread's sandbox, with its working copies, its setup and its services. */
export class SandboxSession {
  readonly sandbox: HostedSandbox;
  readonly sandboxFolder: string;
  readonly snapshotPlaces: SnapshotPlaces;
  readonly masker: Masker;
  readonly repos: readonly WorkspaceRepo[];
  readonly environment: Environment;
  readonly #context: SetupContext;
  readonly #network: Network;
  readonly #ports: JobPorts;
  readonly #rules: Rules | undefined;
  /** Its copies were checked out by this very sandbox, and no agent has been in them. */
  #isFresh = false;

  static async open(options: SandboxSessionOptions): Promise<SandboxSession> {
    const {
      threadId,
      home,
      sandboxFolder,
      branches,
      author,
      environment,
      secrets,
      masker,
      personal,
    } = options;
    const cacheFolder = join(home, 'setups', environment.id);
    for (const folder of [sandboxFolder, cacheFolder])
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    const rules = personal?.rules;
    const network = new Network([...environment.hosts, ...(rules?.hosts ?? [])]);
    const variables = { ...environment.variables, ...secrets };
    const terms: HostedSandboxOptions = {
      threadId,
      folder: sandboxFolder,
      readOnly: [
        cacheFolder,
        ...branches.flatMap(({ alternates }) => alternates),
        ...Object.values(certificateVariables()),
      ],
      hidden: [home],
      variables: variablesFor(author, variables),
      masker,
      mayAsk: rules !== undefined,
      network,
    };
    const jailed = personal ? withPersonalHome(terms, personal, homeLayerOf(sandboxFolder)) : terms;
    const sandbox = await HostedSandbox.start(jailed).catch((error) => {
      if (!personal || !(error instanceof SandboxUnavailable)) throw error;
      return HostedSandbox.startUnsandboxed({
        ...terms,
        variables: unsandboxedVariables(sandboxFolder, author, variables, personal.path),
      });
    });
    network.ask = (request) => sandbox.approve(request);
    const repos = branches.map((branch) => ({
      branch,
      copy: new WorkingCopy(sandbox, branch.checkout.repo, branch.name, author),
    }));
    const cwd = (repos.length === 1 && repos[0]?.copy.folder) || join(sandbox.root, 'work');
    return new SandboxSession(
      { sandbox, sandboxFolder, cwd, repos, environment, cacheFolder, masker },
      network,
      rules,
    );
  }

  private constructor(context: SetupContext, network: Network, rules?: Rules) {
    // The sandbox does what the default mode asks of a sandbox.
    const mode = rules?.permissions ?? 'workspace';
    this.#rules = rules && {
      ...rules,
      permissions: mode === 'workspace' && context.sandbox.isIsolated ? 'full' : mode,
    };
    this.sandbox = context.sandbox;
    this.sandboxFolder = context.sandboxFolder;
    this.snapshotPlaces = {
      cwd: context.cwd,
      home: join(context.sandbox.root, 'tenon'),
      alternates: context.repos.flatMap(({ branch }) => branch.alternates),
    };
    this.repos = context.repos;
    this.environment = context.environment;
    this.masker = context.masker;
    this.#context = context;
    this.#network = network;
    this.#ports = new JobPorts({
      publishPorts: () => context.sandbox.publishPorts(),
      async admitPorts() {},
    });
  }

  /** Gives whether it made the copies anew. One that has a checkpoint gets the files of that. */
  async checkOut(): Promise<boolean> {
    const { sandbox } = this;
    await sandbox.script(sandbox.root, MAKE_FOLDERS);
    const made = this.repos.map(async ({ branch, copy }) => {
      const { checkpoint } = branch.checkout;
      const isNew = await copy.ensure(await branch.origin(), async () => {
        if (await restoreCheckpoint(this, { branch, copy }))
          await sandbox.script(sandbox.root, 'touch entered');
      });
      const isClean =
        !checkpoint ||
        checkpoint.tree === (await branch.repository.idOf(`${checkpoint.tip}^{tree}`));
      return { isNew, isClean };
    });
    const all = await Promise.all(made);
    this.#isFresh = all.every(({ isNew, isClean }) => isNew && isClean);
    return all.some(({ isNew }) => isNew);
  }

  /** What a run that began on another machine had changed, which the sandbox's own record of it lacks. */
  async #changedEarlier(run: Run): Promise<EarlierChanges> {
    const each = this.repos.map(async ({ branch, copy }) => {
      const { runId = '' } = branch.checkout.checkpoint ?? {};
      const files = run.runIds.includes(runId)
        ? await copy.git.changed(branch.base.commit, await copy.files.tree())
        : [];
      return files.slice(0, 10_000).map((it) => relative(this.#context.cwd, join(copy.folder, it)));
    });
    const bases = this.repos.map(({ branch, copy }) => ({
      folder: relative(this.#context.cwd, copy.folder) || '.',
      commit: branch.base.commit,
    }));
    return { runId: run.runId, files: (await Promise.all(each)).flat(), bases };
  }

  /** Runs the setup if that is due, starts the services, and opens the project. */
  async makeReady(run: Run): Promise<void> {
    // The cache of setups holds a sandbox's own home, and in `tenon web` the user's takes its place.
    const isFresh = this.#isFresh && !this.#rules;
    this.#network.forgetRefusals();
    this.#isFresh = false;
    await this.#provide(run, isFresh).catch(async (error) => {
      // The cause may well be on this branch, where only the agent can mend it.
      const moved = await Promise.all(
        this.repos.map(async ({ branch }) => (await branch.tip()) !== branch.base.commit),
      );
      if (run.stopped.aborted || !moved.includes(true)) throw error;
      run.warn(messageOf(error));
      await run.notify(
        `The environment is not ready. If your branch is the cause, mend that first. ${messageOf(error)}`,
      );
    });
    await this.sandbox.script(this.sandbox.root, 'touch entered');
    const { cwd, home } = this.snapshotPlaces;
    const folders = this.repos.map(({ copy }) => relative(cwd, copy.folder));
    const problems = await this.sandbox.call('open', {
      cwd,
      folders,
      home,
      rules: this.#rules,
      secrets: Object.keys(this.environment.secrets),
      changedEarlier: await this.#changedEarlier(run),
    });
    for (const problem of problems) run.warn(problem);
  }

  /** In `tenon web`, opens the sandbox's servers to the user's browser, and says where. */
  async publishServers(run: Run): Promise<void> {
    if (!this.#rules) return;
    for (const line of await this.#ports.refresh()) run.warn(line);
    for (const news of this.#ports.takeNews()) await run.notify(news);
  }

  async #provide(run: Run, isFresh: boolean): Promise<void> {
    this.#network.isSettingUp = true;
    await setUp(this.#context, run, isFresh).finally(() => {
      this.#network.isSettingUp = false;
    });
    await startServices(this.#context, run);
  }

  get instruction(): Instruction {
    const { hosts, services, secrets, setup } = this.environment;
    const names = this.repos.map(({ branch }) => branch.checkout.repo);
    const lines = [
      `You work on a server, in a copy of the project, on the branch ${this.repos[0]?.branch.name}. The user is probably away, so do not stop to ask what you can decide.`,
      'When you finish, Tenon commits all changes and pushes that branch. Do not push or switch branches. There is no remote here.',
      setup.length > 0 &&
        'What the setup of this environment made stays out of the commit, unless you change it or `git add -f` it.',
      names.length > 1 &&
        `The folders ${names.join(', ')} are each a git repository: run git in them. Files beside them are not kept.`,
      !this.#rules &&
        `Commands cannot leave the sandbox, and reach ${hosts.length > 0 ? `only these hosts: ${hosts.join(', ')}` : 'no other host'}. If you need one, tell the user to add it to the environment.`,
      this.sandbox.isIsolated &&
        Boolean(this.#rules?.dirs?.length) &&
        'You can only read the added folders.',
      services.length > 0 &&
        `These services are running on localhost, with their logs in ${this.sandbox.root}/logs: ${services.map((it) => it.name ?? it.command).join('; ')}.`,
      Object.keys(secrets).length > 0 &&
        `Commands have the secrets ${Object.keys(secrets).join(', ')} as variables. You see them masked. Never write one into a file of the project.`,
    ];
    return { path: 'Tenon', text: lines.filter(Boolean).join('\n') };
  }
}
