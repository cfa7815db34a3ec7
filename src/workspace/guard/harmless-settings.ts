// The allowlist of git settings that a sandboxed command may change without approval.
/** Builds a pattern for whole keys. `*` stands for a subsection or a name. */
function keys(...patterns: string[]): RegExp {
  const source = patterns.join('|').replaceAll('.', '\\.').replaceAll('*', '.*');
  return new RegExp(`^(${source})$`, 's');
}

/** Keys that git, `gh` and editors write routinely. None of them can name a program or a remote. */
const ANY_VALUE = keys(
  '(user|author|committer|color|advice|column|status|index|feature|rerere|pack).*',
  'core.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode)',
  'core.(symlinks|autocrlf|safecrlf|eol|whitespace|quotepath|longpaths|abbrev|commentchar)',
  'core.(sparsecheckout|sparsecheckoutcone|untrackedcache|splitindex|preloadindex|commitgraph)',
  'core.(compression|multipackindex|trustctime|checkstat|excludesfile)',
  'extensions.(objectformat|worktreeconfig|relativeworktrees|preciousobjects)',
  'branch.(sort|autosetupmerge|autosetuprebase)',
  'branch.*.(merge|rebase|description|(vscode|gh|github|gk)-[a-z-]+)',
  'remote.*.(fetch|tagopt|prune|prunetags|promisor|partialclonefilter|gh-resolved|glab-resolved)',
  'remote.*.(skipdefaultupdate|skipfetchall|followremotehead)',
  'submodule.(active|recurse|fetchjobs|*.(active|branch|ignore|shallow|fetchrecursesubmodules))',
  'pull.(rebase|ff|autostash)',
  'push.(default|autosetupremote|followtags|useforceifincludes|recursesubmodules)',
  'fetch.(prune|prunetags|all|parallel|recursesubmodules|writecommitgraph)',
  'merge.(ff|conflictstyle|log|stat|renames|renamelimit|autostash)',
  'rebase.(autostash|autosquash|updaterefs|abbreviatecommands|stat)',
  'diff.(algorithm|renames|renamelimit|colormoved|mnemonicprefix|noprefix|context|submodule)',
  '(commit|tag).(gpgsign|verbose|cleanup|sort)',
  'log.(date|decorate|follow|abbrevcommit|excludedecoration)',
  'lfs.(repositoryformatversion|locksverify|fetchinclude|fetchexclude|*.(access|locksverify))',
  'init.defaultbranch|gc.(auto|autodetach)|maintenance.(auto|strategy)|gui.(wmstate|geometry)',
  'blame.ignorerevsfile|http.postbuffer|worktree.(guessremote|userelativepaths)',
);

const PLAIN_NAME = /^(\.|\w[\w.-]*)$/;
/** `NAME::address` and an unknown `NAME://` make git run the program `git-remote-NAME`. */
const PLAIN_URL = /^(?!-|[\w+.-]*::)((https?|ssh|git|file):\/\/|(?![\w+.-]*:\/\/))/;

type Rule = [keys: RegExp, values: RegExp];

const SOME_VALUES: Rule[] = [
  [
    keys('branch.*.(remote|pushremote)', 'remote.pushdefault', 'checkout.defaultremote'),
    PLAIN_NAME,
  ],
  [keys('extensions.(partialclone|refstorage)'), PLAIN_NAME],
  [keys('submodule.*.url'), PLAIN_URL],
  [keys('submodule.*.update'), /^(checkout|rebase|merge|none)$/],
  [keys('core.fsmonitor'), /^(true|false)$/],
];

/** Allowed only in a new repository. In the user's own, they would redirect the next push. */
const IN_NEW_REPOSITORY: Rule[] = [
  [keys('remote.*.(url|pushurl)'), PLAIN_URL],
  [keys('remote.*.(mirror|push)'), /^/],
  [keys('receive.(denynonfastforwards|denycurrentbranch)'), /^(true|false|ignore|warn|refuse)$/],
];

/** `key` is as git prints it: lower case, except for its subsection. */
export function isHarmlessSetting(key: string, value: string, isNewRepository: boolean): boolean {
  const rules = isNewRepository ? [...SOME_VALUES, ...IN_NEW_REPOSITORY] : SOME_VALUES;
  return ANY_VALUE.test(key) || rules.some(([it, values]) => it.test(key) && values.test(value));
}
