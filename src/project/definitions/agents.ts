// Import this module lazily: it loads the YAML parser.
import { basename, join } from 'node:path';
import {
  BUILT_IN_NAMES,
  type CodeAgent,
  type Definitions,
  type MarkdownAgent,
} from '../../core/definitions.js';
import { FileError } from '../../workspace/files/file-error.js';
import { Broken, describeBroken } from './broken.js';
import { readDefinition } from './definition-file.js';
import { entryIn, type Found, folderOf, MANIFEST } from './find.js';
import { readManifest } from './manifest.js';
import { readMarkdownAgent } from './markdown-agent.js';

interface Read {
  found: Found;
  agent: MarkdownAgent | CodeAgent;
  lineOf(key: string): number;
}

export interface Trusting {
  isProjectTrusted: boolean;
  /** Throws for code that can never be trusted. */
  mayLoad(code: Found): boolean;
}

/** Reads every agent. One that is broken becomes a problem, and the others still load. */
export function readAgents(
  root: string,
  all: readonly Found[],
  trusting: Trusting,
): Pick<Definitions, 'markdownAgents' | 'codeAgents' | 'problems'> {
  const problems: string[] = [];
  const byName = new Map<string, Read>();
  const attempt = (found: Found, work: () => void): boolean => {
    try {
      work();
      return true;
    } catch (error) {
      problems.push(describeBroken(found.file, error));
      return false;
    }
  };
  for (const found of all) attempt(found, () => add(byName, read(root, found, trusting)));
  const agents = [...byName.values()]
    .filter((each) => attempt(each.found, () => assertBase(byName, each)))
    .map(({ agent }) => agent);
  return {
    markdownAgents: agents.filter((agent) => 'instructions' in agent),
    codeAgents: agents.filter((agent) => 'entry' in agent),
    problems,
  };
}

function read(root: string, found: Found, { isProjectTrusted, mayLoad }: Trusting): Read {
  const { path, file, isUsers } = found;
  if (/\.md$/i.test(path)) {
    const markdown = readDefinition(root, found);
    return { found, ...readMarkdownAgent(markdown, found, isUsers || isProjectTrusted) };
  }
  if (!MANIFEST.test(basename(path))) throw new FileError(path, 'has no agent.yaml beside its src');
  const entry = entryIn(folderOf(path));
  if (!entry) throw new FileError(path, 'has no src/index.ts beside it');
  const place = { path, file, entry: join(folderOf(path), entry) };
  const manifest = readManifest(readDefinition(root, found), place);
  if (!mayLoad(found)) manifest.agent.profile.needsTrust = true;
  return { found, ...manifest };
}

function add(byName: Map<string, Read>, next: Read): void {
  const { profile } = next.agent;
  const line = next.lineOf(profile.kind === 'code' ? 'unique_id' : 'name');
  const source = sourceOf(next.found);
  if (BUILT_IN_NAMES.includes(profile.name)) {
    if (!/claude|github|codebolt/.test(source)) {
      throw new Broken(line, `"${profile.name}" is a built-in agent. Choose another name.`);
    }
    // Such a file was written for another agent, where the name is free.
    profile.name = `${source.slice(1)}-${profile.name}`;
  }
  const first = byName.get(profile.name)?.found;
  if (!first) byName.set(profile.name, next);
  else if (sourceOf(first) === source) {
    throw new Broken(line, `${first.file} has the name "${profile.name}" too.`);
  }
}

function sourceOf({ file, isUsers }: Found): string {
  return isUsers ? 'home' : (file.split('/')[0] ?? '');
}

/** Follows a remix to the agent at the bottom, which must exist and allow it. */
function assertBase(byName: ReadonlyMap<string, Read>, { agent, lineOf }: Read): void {
  const broken = (cause: string) => new Broken(lineOf('remixedFromId'), cause);
  const chain = [agent.profile.name];
  let name = agent.profile.remixOf?.name;
  while (name !== undefined && (name === 'auto' || !BUILT_IN_NAMES.includes(name))) {
    if (chain.includes(name))
      throw broken(`it remixes in a circle: ${[...chain, name].join(', ')}.`);
    chain.push(name);
    const base = byName.get(name)?.agent;
    if (!base) throw broken(`there is no agent "${name}" to remix.`);
    if ('entry' in base && !base.supportsRemix) {
      throw broken(`${name} cannot be remixed: its manifest lacks supportRemix: true.`);
    }
    name = base.profile.remixOf?.name;
  }
}
