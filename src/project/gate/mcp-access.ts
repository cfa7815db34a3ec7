import { clipMiddle } from '../../core/clip.js';
import { fitsPattern } from '../../core/wildcard.js';
import { fromClaudeCode } from '../definitions/foreign-tools.js';
import { unwrapRule } from '../policy.js';
import type { Access } from '../project-tool.js';
import {
  ALLOW,
  denyByRule,
  denyChange,
  MAX_DETAIL,
  mayChangeNothing,
  type Situation,
  type Verdict,
} from './verdict.js';

/**
 * A server runs outside the sandbox, so its tools ask first. Its claim that a tool only reads
 * allows nothing by itself: it only keeps a read-only mode from refusing the call outright.
 */
export function judgeMcp(access: Extract<Access, { kind: 'mcp' }>, situation: Situation): Verdict {
  const { name, fullName, server, claimsReadOnly, input } = access;
  const { policy } = situation;
  const names = [name, fullName];
  const fits = (pattern: string) => names.some((it) => fitsPattern(pattern, it));
  const denial = policy.deny.find((rule) =>
    names.some((it) => fitsPattern(patternOf(rule).toLowerCase(), it.toLowerCase())),
  );
  if (denial) return denyByRule(denial);
  if (mayChangeNothing(situation) && !claimsReadOnly) {
    return denyChange(situation, `${name} may change something.`);
  }
  if (policy.permissions === 'full' || policy.allow.map(patternOf).some(fits)) return ALLOW;
  const request = {
    action: `Call a tool of the MCP server ${server}`,
    subject: name,
    detail: clipMiddle(JSON.stringify(input, null, 2), MAX_DETAIL),
    reason: 'The server runs outside the sandbox.',
    allowedBy: `--allow "${name}"`,
    always: { allow: [name] },
  };
  return { decision: 'ask', request };
}

/** A rule without `--` is about commands: `git*` must not allow the tools of a server `github`. */
function patternOf(rule: string): string {
  const text = fromClaudeCode(unwrapRule(rule));
  return text.includes('--') ? text : '';
}
