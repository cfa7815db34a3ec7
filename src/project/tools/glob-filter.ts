import { relative } from 'node:path';
import { globMatcher } from '../../workspace/glob.js';
import { asCommandsSee, type Place } from '../../workspace/paths.js';

interface GlobFilter {
  /** Lets ripgrep skip most of the files that `accepts` would drop. */
  names: string[];
  accepts(path: string): boolean;
}

/** A model's glob, which may start from the folder it named, from `cwd`, or from `/`. */
export async function globFilter(place: Place, folder: string, glob = ''): Promise<GlobFilter> {
  if (glob === '') return { names: [], accepts: () => true };
  const matches = await globMatcher([glob]);
  const isExclusion = glob.startsWith('!');
  const name = isExclusion ? undefined : /(?:^|\/)([\w*?.-]+(?:\{[\w.,]+,\w+\})?)$/.exec(glob)?.[1];
  return {
    names: name === undefined ? [] : [name],
    accepts(path) {
      const forms = [relative(folder, path), relative(place.cwd, path)];
      if (isExclusion) return forms.filter((form) => !form.startsWith('../')).every(matches);
      return (glob.startsWith(asCommandsSee(folder)) ? [asCommandsSee(path).slice(1)] : forms).some(
        matches,
      );
    },
  };
}
