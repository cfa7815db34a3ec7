// What other agents' files call the tools, so that those files load as they are.

const READ = ['read_file'];
const FIND = ['search', 'list_directory'];
const EDIT = ['edit_file', 'write_file', 'create_directory'];
const SHELL = ['run_command', 'execute_code'];

/** By name in lower case, without `_` or `-`. Claude Code's, Copilot's and Codebolt's. */
const MEANINGS: [names: string, ours: string[]][] = [
  ['read view readfile readmanyfiles notebookread', READ],
  ['write writefile createfile', ['write_file']],
  ['edit multiedit editfile notebookedit', ['edit_file']],
  ['editfiles', EDIT],
  ['createdirectory createfolder', ['create_directory']],
  ['search grep searchfiles textsearch usages', ['search']],
  ['glob ls list listdirectory listfiles filesearch', ['list_directory']],
  ['codebase', [...READ, ...FIND]],
  ['changes', ['git_diff']],
  ['bash shell execute powershell runcommands runinterminal runtasks runtests', SHELL],
  ['executecommand', SHELL],
  ['todo todos todowrite', ['update_todos']],
  ['task agent customagent runsubagent', ['delegate']],
  ['skill', ['use_skill']],
];

/** To Copilot, each of these is a whole set of tools. */
const COPILOT_SETS: Record<string, string[]> = { edit: EDIT, write: EDIT, search: FIND };

const OURS = new Map(
  MEANINGS.flatMap(([names, ours]) => names.split(' ').map((name) => [name, ours] as const)),
);

/** Patterns of Tenon's tool names for an entry of `tools`. One that is unknown stays as it is. */
export function toOurTools(entry: string, isCopilot: boolean): string[] {
  if (entry.startsWith('mcp__')) return [fromClaudeCode(entry)];

  const [group = '', member] = entry.replace(/^codebolt(\.\w+)?--/, '').split('/');
  const meaningOf = (name: string) => OURS.get(name.toLowerCase().replace(/[-_]/g, ''));
  if (member === undefined) {
    const set = isCopilot && Object.hasOwn(COPILOT_SETS, group) ? COPILOT_SETS[group] : undefined;
    return set ?? meaningOf(group) ?? [entry];
  }
  // Copilot writes `edit/editFiles` for one of a set, and `github/*` for a server's.
  if (!meaningOf(group)) return [`${group}--${member}`];
  return member === '*' ? toOurTools(group, isCopilot) : (meaningOf(member) ?? [entry]);
}

/** `mcp__server__tool` as `server--tool`, and `mcp__server` as all its tools. Any other stays. */
export function fromClaudeCode(name: string): string {
  const [, server, tool = '*'] = /^mcp__(.+?)(?:__(.+))?$/.exec(name) ?? [];
  return server ? `${server}--${tool}` : name;
}
