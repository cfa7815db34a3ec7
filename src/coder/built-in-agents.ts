import { TenonError } from '../core/errors.js';
import type { Processable } from '../core/processable.js';
import { type CoderOptions, createCoder } from './coder.js';
import { AGENTS, type AgentName, isMode } from './modes.js';
import { createTeam } from './team.js';

export function toAgentName(name: string): AgentName {
  if (name === 'team' || isMode(name)) return name;
  throw new TenonError('usage', `There is no agent "${name}". Use ${AGENTS.join(', ')}.`);
}

export function createBuiltIn(name: string, options: CoderOptions): Processable<undefined, string> {
  const agent = toAgentName(name);
  return agent === 'team' ? createTeam(options) : createCoder({ ...options, mode: agent });
}
