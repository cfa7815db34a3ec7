import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { DEFAULT_MAX_STEPS } from '../../coder/coder.js';
import { TenonError } from '../../core/errors.js';
import { resolveModel } from '../../models/resolve-model.js';
import { saveUnderLock } from './saved-file.js';
import { isWider, type Settings } from './settings.js';

/** A stored format: for each project's root, the settings that were trusted. */
type Trusted = Record<string, unknown>;

/** The keys of a project's settings that go beyond the user's own, or beyond the defaults. */
export function keysNeedingTrust(project: Settings, user: Settings): (keyof Settings)[] {
  const { maxCost = Number.POSITIVE_INFINITY, maxSteps = DEFAULT_MAX_STEPS } = user;
  // Another provider would get to read the code.
  const isNew = (model: string): boolean =>
    !(user.model ?? defaultModels()).map(providerOf).includes(providerOf(model));
  const widens = {
    allow: Boolean(project.allow?.length),
    permissions: project.permissions !== undefined && isWider(project, user),
    maxCost: (project.maxCost ?? 0) > maxCost,
    maxSteps: (project.maxSteps ?? 0) > maxSteps,
    model: project.model?.some(isNew) ?? false,
  };
  return (Object.keys(widens) as (keyof typeof widens)[]).filter((key) => widens[key]);
}

/** Trust is given to the settings as they were, and lapses when they change. */
export function isTrusted(home: string, root: string, settings: Settings): boolean {
  return isDeepStrictEqual(readTrusted(home)[root], JSON.parse(JSON.stringify(settings)));
}

export function saveTrust(home: string, root: string, settings: Settings): Promise<void> {
  return saveUnderLock(trustFile(home), () => {
    return `${JSON.stringify({ ...readTrusted(home), [root]: settings }, null, 2)}\n`;
  });
}

function defaultModels(): string[] {
  try {
    return [resolveModel().id];
  } catch {
    return [];
  }
}

function providerOf(model: string): string | undefined {
  return model.split('/')[0];
}

function trustFile(home: string): string {
  return join(home, 'trust.json');
}

function readTrusted(home: string): Trusted {
  const file = trustFile(home);
  if (!existsSync(file)) return {};
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch (cause) {
    const fix = 'Delete it, and pass --trust again in the projects you trust.';
    throw new TenonError('usage', `${file} is damaged. ${fix}`, { cause });
  }
}
