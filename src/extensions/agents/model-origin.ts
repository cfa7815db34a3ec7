/**
 * The part of a model's name that an untrusted project may not change: the provider, or the whole
 * name of a local model or an ARN. Another provider would receive the user's code, and an ARN
 * chooses an AWS account and a region. Another local model is an untrusted file that would be
 * downloaded and parsed by native code.
 */
export function originOf(model: string): string {
  const [provider = '', id = ''] = model.split('/');
  return provider === 'local' || id.startsWith('arn:') ? model : provider;
}

/** Splits comma-separated entries: `['a, b', 'c']` becomes `['a', 'b', 'c']`. */
export function singleNames(models: readonly string[]): string[] {
  return models.flatMap((entry) => entry.split(',').map((name) => name.trim())).filter(Boolean);
}
