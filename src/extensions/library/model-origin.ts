/**
 * What a project may not change without trust, of a model's name. Another provider would get to
 * read the code. Another local model is a stranger's file, to download and feed to native code.
 */
export function originOf(model: string): string {
  const [provider = ''] = model.split('/');
  return provider === 'local' ? model : provider;
}

/** Any entry of a list may be a list itself, written with commas. */
export function singleNames(models: readonly string[]): string[] {
  return models.flatMap((entry) => entry.split(',').map((name) => name.trim())).filter(Boolean);
}
