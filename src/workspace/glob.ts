/**
 * Returns a test for relative paths. A glob without a slash matches the file name at any depth, and
 * a glob that starts with `!` excludes files.
 */
export async function globMatcher(globs: readonly string[]): Promise<(path: string) => boolean> {
  const { default: picomatch } = await import('picomatch');
  const compile = (patterns: string[]) => picomatch(patterns.map(anchored), { dot: true });
  const wanted = globs.filter((glob) => !glob.startsWith('!'));
  const unwanted = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  const isWanted = compile(wanted.length > 0 ? wanted : ['**']);
  const isUnwanted = compile(unwanted);
  return (path) => isWanted(path) && !isUnwanted(path);
}

function anchored(glob: string): string {
  if (!glob.includes('/')) return `**/${glob}`;
  return glob.replace(/\/$/, '/**').replace(/^\.?\//, '');
}
