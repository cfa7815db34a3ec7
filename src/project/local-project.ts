import { join } from 'node:path';
import type { Grant } from '../core/approval.js';
import type { Definitions, Traits } from '../core/definitions.js';
import { TenonError } from '../core/errors.js';
import { NOT_RUN } from '../core/folds/round.js';
import { ROOT_PATH } from '../core/paths.js';
import type { Permissions } from '../core/permissions.js';
import type {
  CallHooks,
  Project,
  ProjectCall,
  ProjectDescription,
  ProjectResult,
} from '../core/project.js';
import { parseArguments } from '../core/schema.js';
import { errorResult, type ToolResult } from '../core/tool-result.js';
import type {
  Briefing,
  Overview,
  ProjectDiff,
  SandboxState,
  ServerState,
} from '../core/workbench.js';
import type { McpServerConfig, ServerSetting } from '../mcp/server-config.js';
import { McpServers } from '../mcp/servers.js';
import { Commands } from '../workspace/commands/commands.js';
import { listFolder } from '../workspace/files/folders.js';
import { readHead } from '../workspace/git/head.js';
import { isFolder, isInside, locateProject, realPath } from '../workspace/paths.js';
import { trustedPath } from '../workspace/trusted-path.js';
import { Checks } from './checks/checks.js';
import { Confinement } from './confinement/confinement.js';
import { withoutSecrets } from './confinement/credentials.js';
import type { Trust } from './definitions/code-trust.js';
import { readDefinitions } from './definitions/definitions.js';
import { readSkills } from './definitions/skills.js';
import { explainFailure } from './explain-failure.js';
import { FileVersions } from './file-versions.js';
import { createGate } from './gate/gate.js';
import { History, type Owner, type Scope } from './history/history.js';
import type { Batch } from './instructions/handover.js';
import { Instructions } from './instructions/instructions.js';
import { checkPolicy, type Policy } from './policy.js';
import type { Access } from './project-tool.js';
import { Readers } from './readers.js';
import { Rights } from './rights.js';
import { detectStacks } from './stacks.js';
import type { Surroundings } from './surroundings.js';
import { Toolbox } from './toolbox.js';
import { executeCodeTool } from './tools/execute-code.js';
import { runCommandTool } from './tools/run-command.js';

const MAX_ENTRIES = 40;

const inspection = () => import('./inspection.js');

export interface LocalProjectOptions {
  /** The starting folder. */
  cwd: string;
  /** Tenon's own folder, `TENON_HOME`. */
  home: string;
  policy: Policy;
  /** For commands and programs. It should hold no provider key. */
  env: Record<string, string | undefined>;
  /** Keeps the rules of an `always` answer for later. They hold in this project at once. */
  saveGrant?(grant: Grant): Promise<void>;
  /** The project's checks. By default they are detected. */
  checks?: readonly string[];
  /** Those of each folder that is a repository of its own, in place of detected ones. */
  checksIn?: ReadonlyMap<string, readonly string[]>;
  /** Files that a run changed before this project was opened, and that its checks are for too. */
  changedEarlier?: { runId: string; files: readonly string[] };
  /** Runs `execute_code` at Riza instead of in the sandbox. */
  riza?: { apiKey: string; baseUrl?: string };
  /** `variables` are what a server's settings may refer to. */
  mcp?: { servers: Readonly<Record<string, McpServerConfig>> } & Pick<
    ServerSetting,
    'variables' | 'deadlines'
  >;
  /** Which of the project's own code may run. By default, none. */
  trust?: Trust | boolean;
}

export type LocalProject = Project & {
  definitions(): Promise<Definitions>;
  /** Its languages and dependencies. */
  traits(signal: AbortSignal): Promise<Traits>;
  /** Connects to each MCP server, and tells how that went. */
  serverStates(): Promise<ServerState[]>;
  /** @internal */
  overview(): Overview;
  /** @internal */
  setPermissions(permissions: Permissions): void;
  /** @internal */
  sandboxState(): Promise<SandboxState>;
  /** @internal */
  instructionFiles(): Promise<Briefing['instructions']>;
  /** @internal */
  files(): Promise<string[]>;
  /** @internal */
  diff(runIds: readonly string[]): Promise<ProjectDiff>;
  /** Ends background commands and MCP servers. Gives what the user has yet to hear. */
  close(): Promise<string[]>;
};

/** The project on this machine. A call goes through the gate, then the tool, then the workspace. */
export function localProject(options: LocalProjectOptions): LocalProject {
  const { cwd, home, policy, env } = options;
  checkPolicy(policy);
  if (!isFolder(cwd)) {
    throw new TenonError('usage', `${cwd} is not a folder. Give an existing one as cwd.`);
  }
  const place = locateProject(cwd);
  const ownEnv = { ...env, PATH: trustedPath(env.PATH, [place.root]) };
  const surroundings = { place, home: realPath(place.cwd, home), env: ownEnv };
  const rights = new Rights(policy, options.saveGrant);
  const confinement = new Confinement(surroundings, rights);
  const commands = new Commands(env);
  const gate = createGate({
    place,
    home,
    env: ownEnv,
    rights,
    confinement,
    scratch: commands.scratch,
  });
  const runCommand = runCommandTool(surroundings, commands, confinement);
  // The user's PATH shows which Python they use.
  const executeCode = executeCodeTool({ ...surroundings, env }, options.riza);
  const servers = serversOf(surroundings, options.mcp);
  const toolbox = new Toolbox(surroundings, { commands, runCommand, executeCode, servers });
  const homes = { root: place.root, home: surroundings.home };
  const readers = new Readers(() => {
    const versions = new FileVersions(place.root);
    const instructions = new Instructions(surroundings);
    return { versions, tools: toolbox.ownTools(versions), instructions };
  });
  const history = new History(surroundings);
  const checks = new Checks(surroundings, history, options.checks, options.checksIn);

  async function run(call: ProjectCall, hooks: CallHooks): Promise<ProjectResult> {
    const { tools, instructions } = readers.get(call.agent);
    const tool = toolbox.find(tools, call);
    const input = await parseArguments(tool.name, tool.inputSchema, call.input);
    const accesses = tool.access(input);
    // Before the gate, which could only refuse a path that leads nowhere, and not explain it.
    const touched = accesses.flatMap(pathsOf).map((path) => realPath(place.cwd, path));
    const { signal } = hooks;
    const approve: CallHooks['approve'] = (request) => {
      // Whoever is asked must know by then that there is no sandbox.
      if (hooks.onWarning) confinement.takeWarnings().forEach(hooks.onWarning);
      return hooks.approve(request);
    };
    const decision = await gate
      .check(accesses, { readOnly: call.readOnly, approve, signal })
      .catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
    if (decision?.refusal) return decision.refusal;
    if (!decision || signal.aborted) return NOT_RUN;
    const { runId, agent, isCheck, isFromCode } = call;
    const command = accesses.find((access) => access.kind === 'command');
    const isPlainlyReadOnly = command !== undefined && (await gate.isReadOnly(command, signal));
    const context = { ...hooks, runId, agent, isCheck, isFromCode, isPlainlyReadOnly };
    const execute = () =>
      confinement
        .guard(accesses, decision, () => tool.execute(input, context))
        .catch((error) => failure(error, call, hooks));
    const jobs = commands.jobCount;
    const owner: Owner = {
      ...call,
      isBackground: () => commands.jobCount > jobs,
      isDoubtful: (time) => call.isCheck || confinement.hosts.wasAsking(time ?? 0),
    };
    const step = await history.record(owner, isPlainlyReadOnly ? [] : scopeOf(accesses), execute);
    checks.observe(accesses, step);
    // Instructions are for a model that has come to these files.
    const given = instructions.forPaths(isFromCode ? [] : touched);
    return withWarnings(withInstructions(step.value, given), [...given.warnings, ...step.warnings]);
  }

  /** What a call may change, and undo therefore needs a snapshot of. */
  function scopeOf(accesses: Access[]): Scope {
    if (accesses.some((it) => it.kind === 'command')) return 'anywhere';
    if (accesses.some((it) => it.kind === 'mcp' && !it.claimsReadOnly)) return 'anywhere';
    return accesses
      .flatMap((it) => (it.kind === 'write' ? realPath(place.cwd, it.path) : []))
      .filter((path) => !isInside(confinement.temporary, path));
  }

  async function failure(
    error: unknown,
    call: ProjectCall,
    { signal }: CallHooks,
  ): Promise<ToolResult> {
    if (signal.aborted) return errorResult('Interrupted before it finished.');
    return errorResult(await explainFailure(error, place, call.isFromCode));
  }

  return {
    async describe(memo, agent = ROOT_PATH) {
      if (agent === ROOT_PATH) confinement.beginRun();
      confinement.warmUp();
      const reader = readers.get(agent);
      reader.versions.restore(memo);
      reader.instructions = new Instructions(surroundings);
      const [given, { skills, problems }] = await Promise.all([
        reader.instructions.atStart(memo),
        readSkills(homes),
        servers?.prepare(),
      ]);
      const description = describe(surroundings, given);
      const remote = toolbox.serverTools();
      const hasSkills = skills.some(({ skill }) => !skill.isManual);
      return {
        ...description,
        tools: [...toolbox.specs(reader.tools, hasSkills), ...(remote?.tools ?? [])],
        ...(rights.policy.permissions === 'read-only' && { isReadOnly: true }),
        ...(remote && { toolsVersion: remote.version }),
        ...(skills.length > 0 && { skills: skills.map(({ skill }) => skill) }),
        warnings: [...description.warnings, ...problems, ...(remote?.warnings ?? [])],
      };
    },
    definitions: () => readDefinitions(homes, options.trust ?? false),
    traits: async (signal) =>
      (await import('./definitions/traits.js')).readTraits(surroundings, signal),
    toolsSince: async (version) =>
      servers?.version === version ? undefined : toolbox.serverTools(),
    serverStates: async () => (await servers?.states()) ?? [],
    overview: () => ({
      ...place,
      git: readHead(place.root),
      permissions: rights.policy.permissions,
    }),
    setPermissions: (permissions) => rights.setPermissions(permissions),
    sandboxState: () => confinement.state(),
    instructionFiles: async () => (await inspection()).listInstructions(surroundings),
    files: async () => (await inspection()).listFiles(surroundings),
    diff: async (runIds) => (await inspection()).projectDiff(surroundings, history, runIds),
    async call(call, hooks) {
      const result = await run(call, hooks).catch((error) => failure(error, call, hooks));
      return withWarnings(result, [...confinement.takeWarnings(), ...rights.takeWarnings()]);
    },
    notices: async (about, agent) => [
      ...commands.notices(about, readers.jobsOf(agent)),
      ...(about === 'all' ? confinement.hosts.notices() : []),
    ],
    whenJobEnds: (agent, signal) => commands.whenJobEnds(readers.jobsOf(agent), signal),
    release: async (agent) => readers.release(agent),
    checks: (runIds) => checks.plan(runIds, options.changedEarlier),
    undo: (request) => history.undo(request),
    async close() {
      const rest = () => Promise.all([confinement.close(), history.close(), servers?.close()]);
      return [...(await commands.close().finally(rest)), ...confinement.takeWarnings()];
    },
  };
}

function serversOf(
  { place, home, env }: Surroundings,
  mcp: LocalProjectOptions['mcp'],
): McpServers | undefined {
  if (!mcp || Object.values(mcp.servers).every(({ disabled }) => disabled)) return undefined;
  const cacheFolder = join(home, 'cache', 'mcp');
  return new McpServers(mcp.servers, {
    ...mcp,
    root: place.root,
    env: withoutSecrets(env),
    cacheFolder,
  });
}

function describe({ place }: Surroundings, given: Batch): Omit<ProjectDescription, 'tools'> {
  const git = readHead(place.root);
  const { stacks, warnings } = detectStacks(place);
  return {
    ...place,
    platform: process.platform,
    ...(git && { git }),
    stacks,
    entries: firstEntries(place.cwd),
    instructions: given.instructions,
    warnings: [...given.warnings, ...warnings],
  };
}

/** Dotfiles come last, or in many repositories they would be all there is room for. */
function firstEntries(folder: string): string[] {
  const rank = (name: string): number => Number(name.startsWith('.'));
  return listFolder(folder)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_ENTRIES);
}

function pathsOf(access: Access): string[] {
  if (access.kind === 'mcp') return [];
  return [access.kind === 'command' ? access.cwd : access.path];
}

function withInstructions(result: ToolResult, { instructions, memo }: Batch): ProjectResult {
  if (instructions.length === 0) return result;
  return { ...result, instructions, memo: { ...result.memo, ...memo } };
}

function withWarnings(result: ProjectResult, more: readonly string[]): ProjectResult {
  return more.length > 0 ? { ...result, warnings: [...(result.warnings ?? []), ...more] } : result;
}
