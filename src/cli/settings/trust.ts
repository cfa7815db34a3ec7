import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { TenonError } from '../../core/errors.js';
import { PERMISSIONS } from '../../project/policy.js';
import { saveUnderLock } from './saved-file.js';
import type { Settings } from './settings.js';

/** A stored format: for each project's root, the settings that were trusted. */
type Trusted = Record<string, unknown>;

/** The keys of a project's settings that go beyond what the user's own allow. */
export function keysNeedingTrust(project: Settings, user: Settings): (keyof Settings)[] {
  const rank = ({ permissions = 'workspace' }: Settings): number =>
    PERMISSIONS.indexOf(permissions);
  const exceeds = (key: 'maxCost' | 'maxSteps'): boolean =>
    (project[key] ?? 0) > (user[key] ?? Number.POSITIVE_INFINITY);
  // Another provider would get to read the code.
  const providers = user.model?.map(providerOf);
  const isNew = (model: string): boolean => providers?.includes(providerOf(model)) === false;
  const widens = {
    allow: Boolean(project.allow?.length),
    permissions: project.permissions !== undefined && rank(project) > rank(user),
    maxCost: exceeds('maxCost'),
    maxSteps: exceeds('maxSteps'),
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
