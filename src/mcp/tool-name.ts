import { createHash } from 'node:crypto';

const MAX_LENGTH = 64;

/**
 * Returns `SERVER--TOOL`. A name that a provider would reject is sanitised, and gets a hash as a
 * suffix to stay unique.
 */
export function toolName(server: string, tool: string): string {
  const whole = `${server}--${tool}`;
  const safe = whole.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_');
  if (safe === whole && whole.length <= MAX_LENGTH) return whole;
  const digest = createHash('sha256').update(whole).digest('hex').slice(0, 6);
  return `${safe.slice(0, MAX_LENGTH - digest.length - 1)}_${digest}`;
}
