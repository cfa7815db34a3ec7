import type { Access } from '../project-tool.js';
import { ALLOW, denyChange, mayChangeNothing, type Situation, type Verdict } from './verdict.js';

export async function judgeCommand(
  { command }: Extract<Access, { kind: 'command' }>,
  situation: Situation,
): Promise<Verdict> {
  if (mayChangeNothing(situation)) return denyChange(situation, 'commands cannot run');
  const { permissions, deny } = situation.policy;
  if (permissions === 'full' && deny.length === 0) return ALLOW;
  const request = { action: 'Run a command', subject: command, reason: 'It may change things.' };
  return { decision: 'ask', request, flags: '`--permissions full`' };
}
