import { createHash } from 'node:crypto';

const MAX_LENGTH = 64;

/** `SERVER--TOOL`. One that a provider would refuse is mended, and ends in a digest to stay unique. */
export function toolName(server: string, tool: string): string {
  const whole = `${server}--${tool}`;
  const safe = whole.replace(/[^\w-]/g, '_').replace(/^(?=[\d-])/, '_');
  if (safe === whole && whole.length <= MAX_LENGTH) return whole;
  const digest = createHash('sha256').update(whole).digest('hex').slice(0, 6);
  return `${safe.slice(0, MAX_LENGTH - digest.length - 1)}_${digest}`;
}
