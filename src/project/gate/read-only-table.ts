/** The ways to call a program that only read. Anything that is not listed needs approval. */
export interface ReadOnlyUsage {
  /** The allowed options. An option that ends in `=` takes a value, which is never a file. */
  options: string;
  /**
   * How the operands are used: not allowed, as plain text, as files to list, or as files to print.
   */
  operands: 'none' | 'text' | 'names' | 'contents';
}

const MATCHING = `-i -v -w -x -n -H -l -c -o -q -s -F -P -a -e= -A= -B= -C= -m= --color --count
  --ignore-case --invert-match --word-regexp --line-number --files-with-matches --only-matching
  --fixed-strings --max-count= --context= --after-context= --before-context= --line-buffered`;

/** Programs whose options follow the usual conventions. */
export const PROGRAMS = new Map<string, ReadOnlyUsage>(
  Object.entries({
    true: { options: '', operands: 'none' },
    false: { options: '', operands: 'none' },
    pwd: { options: '-P', operands: 'none' },
    // No operands, because the second would be a file to write.
    uniq: { options: '-c -d -u -i', operands: 'none' },
    sleep: { options: '', operands: 'text' },
    which: { options: '-a', operands: 'text' },
    basename: { options: '', operands: 'text' },
    dirname: { options: '', operands: 'text' },
    tr: { options: '-d -s -c', operands: 'text' },
    ls: { options: '-a -A -l -h -d -t -r -R -S -F -p -i -s --all --color', operands: 'names' },
    du: { options: '-s -h -a -c -k -d= --max-depth=', operands: 'names' },
    stat: { options: '', operands: 'names' },
    wc: { options: '-l -w -c -m', operands: 'names' },
    cat: { options: '-n -b -s -v -e -t -A -E -T', operands: 'contents' },
    nl: { options: '-b=', operands: 'contents' },
    head: { options: '-n= -c= -q --lines=', operands: 'contents' },
    tail: { options: '-n= -c= -q --lines=', operands: 'contents' },
    cut: { options: '-d= -f= -c= -s', operands: 'contents' },
    sort: { options: '-n -r -u -f -h -V -s -k= -t=', operands: 'contents' },
    diff: { options: '-u -q -w -b -B -i -y -U= --brief --unified', operands: 'contents' },
    sed: { options: '-n -E', operands: 'contents' },
    grep: {
      options: `${MATCHING} -E -h -L -I -r --recursive --include= --exclude= --exclude-dir=`,
      operands: 'contents',
    },
    rg: {
      options: `${MATCHING} --color= -S -N -U -t= -T= -g= --type= --glob= --files --hidden
        --no-heading --smart-case --multiline`,
      operands: 'contents',
    },
  }),
);

/** Scripts that only print lines: `1,5p`, `/start/,$p`. Others can write files and run programs. */
const SED_ADDRESS = String.raw`(\d+|\$|/[\w .*^$(){}:=<>-]+/)`;
export const SED_SCRIPT = new RegExp(`^(${SED_ADDRESS}(,(${SED_ADDRESS}|\\+\\d+))?p(; ?|$))+$`);

/** The allowed terms of `find`. A term that ends in `=` takes a value. */
export const FIND_TERMS = `( ) ! -not -o -or -a -and -print -print0 -prune -empty -name= -iname=
  -path= -ipath= -regex= -type= -maxdepth= -mindepth= -size= -mtime= -mmin=`;

/** Options that make `git diff` and `git show` omit the patch, unless `GIT_PATCHES` asks for it. */
export const GIT_SUMMARIES =
  '--stat --shortstat --numstat --name-only --name-status -s --no-patch --quiet';
export const GIT_PATCHES = '-p --patch -U --unified --word-diff';

const GIT_DIFF = `${GIT_SUMMARIES} ${GIT_PATCHES} -w --ignore-all-space --diff-filter= --color
  --no-color --no-ext-diff`;
const GIT_LOG = `${GIT_DIFF} --oneline --format --pretty --abbrev-commit --date= --decorate`;

export const GIT_ACTIONS = new Map<string, ReadOnlyUsage>(
  Object.entries({
    status: {
      options: '-s -b -u -uno -uall --short --branch --porcelain --untracked-files --ignored',
      operands: 'names',
    },
    diff: {
      options: `${GIT_DIFF} --cached --staged --merge-base --exit-code`,
      operands: 'contents',
    },
    show: { options: GIT_LOG, operands: 'contents' },
    log: {
      options: `${GIT_LOG} -n= --max-count= --skip= --all --graph --reverse --follow --first-parent
        --merges --no-merges --since= --until= --after= --before= --author= --grep= -i`,
      operands: 'contents',
    },
    blame: { options: '-L= -w -s -e --date=', operands: 'contents' },
    'ls-files': {
      options: '-c -m -o -d --cached --modified --others --deleted --exclude-standard',
      operands: 'names',
    },
    'rev-parse': { options: '--abbrev-ref --short --verify --show-toplevel', operands: 'contents' },
    'merge-base': { options: '--is-ancestor', operands: 'text' },
    // An operand would create a branch.
    branch: { options: '-a -r -v --all --remotes --list --show-current', operands: 'none' },
  }),
);
