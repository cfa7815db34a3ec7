// Import this module lazily: it loads the YAML parser.
import { basename, join } from 'node:path';
import {
  BUILT_IN_NAMES,
  type CodeAgent,
  type Definitions,
  type MarkdownAgent,
} from '../../core/definitions.js';
import { FileError } from '../../workspace/files/file-error.js';
import { DefinitionError, describeSkipped } from './definition-error.js';
import { readDefinition } from './definition-file.js';
import { type DefinitionFile, entryIn, folderOf, MANIFEST } from './find.js';
import { readManifest } from './manifest.js';
import { readMarkdownAgent } from './markdown-agent.js';

interface ParsedAgent {
  found: DefinitionFile;
  agent: MarkdownAgent | CodeAgent;
  lineOf(key: string): number;
}

export interface AgentTrust {
  isProjectTrusted: boolean;
  /** Whether the code is trusted. Throws for code that can never be trusted. */
  mayLoad(code: DefinitionFile): boolean;
}

/** Reads every agent. An invalid agent is reported in `problems`, and the others still load. */
export function readAgents(
  root: string,
  all: readonly DefinitionFile[],
  trusting: AgentTrust,
): Pick<Definitions, 'markdownAgents' | 'codeAgents' | 'problems'> {
  const problems: string[] = [];
  const byName = new Map<string, ParsedAgent>();
  const attempt = (found: DefinitionFile, work: () => void): boolean => {
    try {
      work();
      return true;
    } catch (error) {
      problems.push(describeSkipped(found.file, error));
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

function read(
  root: string,
  found: DefinitionFile,
  { isProjectTrusted, mayLoad }: AgentTrust,
): ParsedAgent {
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

function add(byName: Map<string, ParsedAgent>, next: ParsedAgent): void {
  const { profile } = next.agent;
  const line = next.lineOf(profile.kind === 'code' ? 'unique_id' : 'name');
  const source = sourceOf(next.found);
  if (BUILT_IN_NAMES.includes(profile.name)) {
    if (!/claude|github|codebolt/.test(source)) {
      throw new DefinitionError(
        line,
        `"${profile.name}" is a built-in agent. Choose another name.`,
      );
    }
    // The file was written for another product, where this name is free, so add a prefix.
    profile.name = `${source.slice(1)}-${profile.name}`;
  }
  const first = byName.get(profile.name)?.found;
  if (!first) byName.set(profile.name, next);
  else if (sourceOf(first) === source) {
    throw new DefinitionError(line, `${first.file} has the name "${profile.name}" too.`);
  }
}

function sourceOf({ file, isUsers }: DefinitionFile): string {
  return isUsers ? 'home' : (file.split('/')[0] ?? '');
}

/** Throws unless every base in the agent's chain of remixes exists and allows remixing. */
function assertBase(
  byName: ReadonlyMap<string, ParsedAgent>,
  { agent, lineOf }: ParsedAgent,
): void {
  const broken = (cause: string) => new DefinitionError(lineOf('remixedFromId'), cause);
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
