import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { DEFAULT_MAX_STEPS } from '../coder/coder.js';
import { originOf, singleNames } from '../extensions/library/model-origin.js';
import { resolveModel } from '../models/resolve-model.js';
import { ProjectRecords } from './project-records.js';
import { isWider, type Settings } from './settings.js';

/** For each project's root, the settings that were trusted. */
const TRUSTED = new ProjectRecords('trust.json', z.unknown());

/** The fingerprints of the code in `.tenon`, and of the servers in `.mcp.json`. */
const prints = z.object({ code: z.string().optional(), servers: z.string().optional() });
const TRUSTED_CODE = new ProjectRecords('trusted-code.json', prints);

type Prints = z.infer<typeof prints>;

/** The keys of a project's settings that go beyond the user's own, or beyond the defaults. */
export function keysNeedingTrust(project: Settings, user: Settings): (keyof Settings)[] {
  const { maxCost = Number.POSITIVE_INFINITY, maxSteps = DEFAULT_MAX_STEPS } = user;
  const isNew = (model: string): boolean =>
    !singleNames(user.model ?? defaultModels())
      .map(originOf)
      .includes(originOf(model));
  const widens = {
    allow: Boolean(project.allow?.length),
    hosts: Boolean(project.hosts?.length),
    passEnv: Boolean(project.passEnv?.length),
    dirs: Boolean(project.dirs?.length),
    noUndo: Boolean(project.noUndo?.length),
    mcpServers: Object.keys(project.mcpServers ?? {}).length > 0,
    server: project.server !== undefined && project.server !== user.server,
    checks: project.checks !== undefined,
    codeRunner: project.codeRunner === 'riza' && user.codeRunner !== 'riza',
    permissions: project.permissions !== undefined && isWider(project, user),
    maxCost: (project.maxCost ?? 0) > maxCost,
    maxSteps: (project.maxSteps ?? 0) > maxSteps,
    model: singleNames(project.model ?? []).some(isNew),
  };
  return (Object.keys(widens) as (keyof typeof widens)[]).filter((key) => widens[key]);
}

/** Trust is given to the settings as they were, and lapses when they change. */
export function isTrusted(home: string, root: string, settings: Settings): boolean {
  return isDeepStrictEqual(TRUSTED.read(home, root), JSON.parse(JSON.stringify(settings)));
}

export function saveTrust(home: string, root: string, settings: Settings): Promise<void> {
  return TRUSTED.update(home, root, () => settings);
}

export function readTrustedCode(home: string, root: string): Prints {
  return TRUSTED_CODE.read(home, root) ?? {};
}

export function trustCode(home: string, root: string, code: Prints): Promise<void> {
  return TRUSTED_CODE.update(home, root, (saved) => ({ ...saved, ...code }));
}

function defaultModels(): string[] {
  try {
    return [resolveModel().id];
  } catch {
    return [];
  }
}
