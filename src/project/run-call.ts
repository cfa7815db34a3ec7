import { NOT_RUN } from '../core/folds/round.js';
import type { CallHooks, ProjectCall, ProjectResult } from '../core/project.js';
import { parseArguments } from '../core/schema.js';
import { errorResult, type ToolResult } from '../core/tool-result.js';
import type { Commands } from '../workspace/commands/commands.js';
import { isInside, type Place, realPath } from '../workspace/paths.js';
import type { Checks } from './checks/checks.js';
import type { Confinement } from './confinement/confinement.js';
import { explainFailure } from './explain-failure.js';
import type { Gate } from './gate/gate.js';
import type { History, Owner, Scope } from './history/history.js';
import type { Batch } from './instructions/handover.js';
import type { Access } from './project-tool.js';
import type { Readers } from './readers.js';
import type { Rights } from './rights.js';
import type { Toolbox } from './toolbox.js';

interface Parts {
  place: Place;
  readers: Readers;
  toolbox: Toolbox;
  rights: Rights;
  gate: Gate;
  confinement: Confinement;
  commands: Commands;
  history: History;
  checks: Checks;
}

/** A call goes through the gate, then the tool, then the workspace. A failure is a result. */
export async function runCall(
  parts: Parts,
  call: ProjectCall,
  hooks: CallHooks,
): Promise<ProjectResult> {
  const { place, confinement, rights } = parts;
  const result = await carryOut(parts, call, hooks).catch((error) =>
    failure(error, place, call, hooks),
  );
  return withWarnings(result, [...confinement.takeWarnings(), ...rights.takeWarnings()]);
}

async function carryOut(parts: Parts, call: ProjectCall, hooks: CallHooks): Promise<ProjectResult> {
  const { place, readers, toolbox, gate, confinement, commands, history, checks } = parts;
  const { runId, agent, isCheck, isFromCode } = call;
  const { signal } = hooks;
  const { tools, instructions } = readers.get(agent);
  const tool = toolbox.find(tools, call);
  const input = await parseArguments(tool.name, tool.inputSchema, call.input);
  const accesses = tool.access(input);
  // Before the gate, which could only refuse a path that leads nowhere, and not explain it.
  const touched = accesses.flatMap(pathsOf).map((path) => realPath(place.cwd, path));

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

  const command = accesses.find((access) => access.kind === 'command');
  const isPlainlyReadOnly = command !== undefined && (await gate.isReadOnly(command, signal));
  const context = { ...hooks, runId, agent, isCheck, isFromCode, isPlainlyReadOnly };
  const execute = () =>
    confinement
      .guard(accesses, decision, () => tool.execute(input, context))
      .catch((error) => failure(error, place, call, hooks));
  const jobs = commands.jobCount;
  const owner: Owner = {
    ...call,
    isBackground: () => commands.jobCount > jobs,
    isDoubtful: (time) => isCheck || confinement.hosts.wasAsking(time ?? 0),
  };
  const scope = isPlainlyReadOnly ? [] : scopeOf(accesses, parts);
  const step = await history.record(owner, scope, execute);
  checks.observe(accesses, step);

  // Instructions are for a model that has come to these files.
  const given = instructions.forPaths(isFromCode ? [] : touched);
  return withWarnings(withInstructions(step.value, given), [...given.warnings, ...step.warnings]);
}

/** What a call may change, and undo therefore needs a snapshot of. */
function scopeOf(accesses: Access[], { place, confinement }: Parts): Scope {
  if (accesses.some((it) => it.kind === 'command')) return 'anywhere';
  if (accesses.some((it) => it.kind === 'mcp' && !it.claimsReadOnly)) return 'anywhere';
  return accesses
    .flatMap((it) => (it.kind === 'write' ? realPath(place.cwd, it.path) : []))
    .filter((path) => !isInside(confinement.temporary, path));
}

async function failure(
  error: unknown,
  place: Place,
  { isFromCode }: ProjectCall,
  { signal }: CallHooks,
): Promise<ToolResult> {
  if (signal.aborted) return errorResult('Interrupted before it finished.');
  return errorResult(await explainFailure(error, place, isFromCode));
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
