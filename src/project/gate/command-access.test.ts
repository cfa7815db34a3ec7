import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { git, makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { requireProgram } from '../../../test/support/programs.js';
import { gateWithStandIn } from '../../../test/support/sandbox-stand-in.js';

const outside = makeFolder({ 'notes.txt': 'mine', 'inner/b.txt': 'b' });
const scratch = makeFolder({ 'output-1.txt': 'long' });
const home = makeFolder();
const root = makeRepository({
  'a.txt': 'load .env\n',
  'web/app.ts': 'app',
  '.env': 'KEY=1',
  '.env.example': '',
});
writeFiles(root, {
  'a.txt': 'load .env\nb\n',
  'odd/-delete': '',
  'bare/HEAD': '',
  'nested/.git': '',
  'nested/lib/c': '',
});
git(root, 'commit', '--quiet', '--all', '--message=Second');
symlinkSync(join(outside, 'inner'), join(root, 'out'));
symlinkSync('.env', join(root, 'innocent'));

async function check(
  command,
  { readOnly = false, cwd = '.', unsandboxed = false, hasSandbox = unsandboxed, ...rules } = {},
) {
  const policy = { permissions: 'workspace', allow: [], deny: [], ...rules };
  const gate = gateWithStandIn({ root, home, scratch, policy, hasSandbox });
  let hasAsked = false;
  const approve = async () => {
    hasAsked = true;
    return { decision: 'unattended' };
  };
  const { refusal: result } = await gate.check([{ kind: 'command', command, cwd, unsandboxed }], {
    readOnly,
    approve,
  });
  const refusal = result?.content[0].text;
  return { refusal, decision: hasAsked ? 'ask' : refusal ? 'deny' : 'allow' };
}

const decide = async (command, options) => (await check(command, options)).decision;
/** A table of commands, one on each line or between two wide gaps. */
const table = (text) =>
  text
    .trim()
    .split(/\s{2,}/)
    .map((line) => line.replaceAll('OUTSIDE', outside));

describe('plainly read-only commands', () => {
  it.each([
    ...table(`
      ls -la                          ls -l .env web/*.ts             cat a.txt .env.example
      head -5 a.txt | tail -n +2      wc -l *.txt 2>/dev/null         sed -n '1,5p;/end/p' a.txt
      grep -rn app web                grep -r --include=*.ts app .    grep -e /api/ a.txt
      rg -n -g '*.ts' app web         cat a.txt | rg b                rg --files
      cd web && cat ../a.txt          (cd web; ls) && pwd             sort -u < a.txt | uniq -c
      echo "exit: $?" >&2             diff -u a.txt web/app.ts        timeout 5 sleep 1
      find . -name '*.ts' -not -path './x/*'                          cat missing.txt || true
      cat */app.ts                    ls -d w*/ >& /dev/null          git show no-such-commit
      git status --short              git --no-pager log --oneline -5     git diff HEAD~1 -- a.txt
      git show HEAD                   git show HEAD~1:a.txt           git show --stat HEAD~1
      git blame -L 1,2 a.txt          git -C web diff                 git branch -a
    `),
    `tail ${scratch}/output-1.txt`,
    "cat <<'END'\n$(rm a.txt)\nEND",
    "cat <<< '$TOKEN'",
    'cat <<END\n\\$TOKEN\nEND',
    'git show HEAD:missing.txt',
  ])('runs %s in every mode', async (command) => {
    expect(await check(command, { permissions: 'read-only' })).toEqual({ decision: 'allow' });
    expect(await decide(command, { permissions: 'ask' })).toBe('allow');
  });

  const cases = {
    'writes or runs something': String.raw`
      touch x            ls > x             ls >& x           cat <> a.txt       (ls) >> x
      ls; rm x           echo $(rm x)       cat <(rm x)       ./ls               PATH=. ls
      PATH=.; ls         sort -o x a.txt    sort -uox a.txt   sort --out=x       uniq a.txt x
      sed -i 1p a.txt    sed -n 1wx a.txt   sed -n '1p;e id'  find . -delete     find . -exec id \;
      rg --pre id x web  git branch new     git diff --output=x                  git -c a=b status
      ls() { id; }; ls   for PATH in .; do ls; done           ls {PATH}>/dev/null
      echo $((_))        cd odd && find *   constructor       ls "unclosed`,
    'leaves the project': `
      cat OUTSIDE/notes.txt      cat ../x           ls ~              cat out/b.txt      cat o*/b.txt
      cat out/../notes.txt       cd .. && ls        cd; ls            cd out             ls .*
      cd nowhere; cat ../x       cat < out/b.txt    echo OUTSIDE/*    find / -name x     grep -R x web
      cat $HOME/x                cat {..,web}/x     git -C .. status  head a.txt -n OUTSIDE/notes.txt
      cd web || cat ../x         ! cd web && cat ../x                 grep -e x OUTSIDE/notes.txt`,
    'may show a secret': String.raw`
      cat .env           cat .e*            cat .en?          cat .[e]nv         cat '.e'nv
      cat $'\x2eenv'     cat innocent       cat inno*         cd web && cat ../.env
      grep -r KEY        grep -rn KEY .     rg KEY            grep .e*           diff . web
      grep -r --exclude=x --include=*.ts KEY .                grep -r --include=*.env KEY .
      git show HEAD:.env                   git show HEAD~1
      git log -p         git log -U1        git blame .env    git show :0:.env   echo $API_KEY
      git show --stat -p HEAD~1             grep -v -e= .env  git log --grep -L1,1:.env --all
      git show HEAD~1 -- x:y/..             cat .npmrc        cat .git/config
      cat <<< $TOKEN     cat <<< "a $TOKEN"     (cat) <<< $TOKEN`,
    'uses a repository that anyone could have written': `
      cd bare && git log        git -C nested status        cd nested/lib; git diff`,
  };
  for (const [problem, commands] of Object.entries(cases)) {
    it.each(table(commands))(`asks about %s, which ${problem}`, async (command) => {
      expect(await decide(command)).toBe('ask');
      expect(await decide(command, { readOnly: true, permissions: 'full', allow: ['*'] })).toBe(
        'deny',
      );
    });
  }

  it('asks about a here-document that would print a variable', async () => {
    expect(await decide(`cat <<END\n$\{TOKEN}\nEND`)).toBe('ask');
  });

  it('asks about a substitution that a line continuation hides', async () => {
    expect(await decide('echo "$\\\n(touch x)"')).toBe('ask');
    expect(await decide('ls \\\n  -l')).toBe('allow');
  });

  it('passes nothing that bash then finds a command in', async (context) => {
    requireProgram(context, 'bash', '--version');
    const folder = makeFolder();
    const piece = fc.constantFrom(
      ...[
        'touch x',
        '\ntouch x\n',
        '$(touch x)',
        '(touch x)',
        '`touch x`',
        ';touch x',
        '>x',
        '\nE\n',
      ],
      ...['cat <<E', "cat <<'E'", 'cat <<-E', '\\\n', "$'", ...' \t\r\n\\\'\'""#$E;&|(){}<!'],
    );
    const property = fc.asyncProperty(
      fc.array(piece, { maxLength: 9, size: 'max' }),
      async (pieces) => {
        const command = `${pieces[0]?.startsWith('cat') ? '' : 'echo '}${pieces.join('')}`;
        fc.pre(command.includes('x') && (await decide(command)) === 'allow');
        spawnSync('bash', ['--norc', '-c', command], { cwd: folder });
        const made = readdirSync(folder);
        for (const name of made) rmSync(join(folder, name));
        expect(made).toEqual([]);
      },
    );
    await fc.assert(property, { numRuns: 200 });
  });

  it('asks when the starting folder is outside the project', async () => {
    expect(await decide('ls', { cwd: 'out' })).toBe('ask');
    expect(await decide('cat ../a.txt', { cwd: 'web' })).toBe('allow');
  });

  it('needs approval or a rule to leave the sandbox', async () => {
    expect(await decide('ls', { unsandboxed: true })).toBe('ask');
    expect(await decide('ls | head', { unsandboxed: true, allow: ['ls'] })).toBe('allow');
  });
});

describe.each([{ readOnly: true }, { permissions: 'read-only' }])('a sandbox under %o', (mode) => {
  const options = { ...mode, hasSandbox: true };

  it('takes any command that no rule denies', async () => {
    expect(await decide('npm test > log', options)).toBe('allow');
    expect(await decide('npm test > log', { ...options, deny: ['npm'] })).toBe('deny');
  });

  it('lets none out', async () => {
    expect(await decide('npm test', { ...options, unsandboxed: true, allow: ['*'] })).toBe('deny');
  });
});

describe('allow rules', () => {
  const allow = ['npm test'];

  it.each(
    table(`
    npm test -- x      cd web && npm test 2>&1 | tail -5      "npm" 'test' $FILE
    npm test > log     timeout 60 npm test; echo $?           npm test -- $(ls web)
  `),
  )('allows %s', async (command) => expect(await decide(command, { allow })).toBe('allow'));

  it.each([
    ...table(`
      npm testx             npm                     npm test; rm x          npm test & rm x
      npm test $(rm x)      npm test > OUTSIDE/x    npm test > .git/config  npm test > $FILE
      npm test < .env       NODE_OPTIONS=x npm test                         sudo npm test
      env X=1 npm test      ./npm test              npm test$X              cd out && npm test
    `),
    'npm test <<END\n`rm x`\nEND',
  ])('still asks about %s', async (command) =>
    expect(await decide(command, { allow })).toBe('ask'),
  );

  it('decides on each command of a chain, whatever its arguments', async () => {
    for (const revision of ['main', 'HEAD~1']) {
      const command = `cd web && git diff --minimal ${revision} | head -20`;
      expect(await decide(command, { allow: ['git diff', 'head'] })).toBe('allow');
    }
  });

  it.each(['  npm   test ', '"npm test"', "npm 'test'", 'npm test *', 'npm test:*', 'npm test*'])(
    'understands the rule [%s]',
    async (rule) => {
      expect(await decide('npm test && npm test -- x', { allow: [rule] })).toBe('allow');
      expect(await decide('npm publish', { allow: [rule] })).toBe('ask');
    },
  );

  it('allows a message from a here-document', async () => {
    const command = `git commit -m "$(cat <<'END'\nFix it (don't ask)\nEND\n)"`;
    expect(await decide(command, { allow: ['git commit'] })).toBe('allow');
  });

  it('lets an empty rule match nothing', async () => {
    expect(await decide('rm x', { allow: ['', ' ', '""'] })).toBe('ask');
    expect(await decide('ls', { deny: [''] })).toBe('allow');
  });

  it('asks about a redirection in ask mode, as about any write', async () => {
    expect(await decide('npm test > log', { allow, permissions: 'ask' })).toBe('ask');
  });

  it('names the flags for just the parts that need them', async () => {
    const { refusal } = await check(
      'cd web && npm run build --silent && python -m pytest -q | tail',
    );
    expect(refusal).toContain('`--allow "npm run build" --allow "python -m pytest"`');
    expect((await check('npm test > ../log')).refusal).not.toContain('--allow');
  });

  it.each([
    ...table(`
      python3 -c 'print(1)'      node -e x      bash -lc ls      uv run python -c x     deno eval x
      awk 1 a.txt                sudo -u me id  git -C web push  rm a b *.txt`),
    'python3 - <<END\nprint(1)\nEND',
  ])('suggests no rule for %s', async (command) => {
    expect((await check(command)).refusal).toMatch(/tell the user that it needs their approval\.$/);
  });

  it('suggests an exact rule for a command that starts with an option', async () => {
    const rule = 'mvn -q -B validate $';
    expect((await check('mvn -q -B validate')).refusal).toContain(`\`--allow "${rule}"\``);
    expect(await decide('mvn -q -B validate', { allow: [rule] })).toBe('allow');
    for (const command of ['mvn -q -B deploy', 'mvn -q -B validate deploy']) {
      expect(await decide(command, { allow: [rule] })).toBe('ask');
    }
  });

  const fileRules = ['rm', 'mv', 'cp', 'cat', 'grep', 'sed', 'tee', 'mkdir'];

  it.each(
    table(`
    rm a.txt OUTSIDE/notes.txt    rm -rf ~/x        rm $FILE         rm -r .       rm .e*
    rm -r out/b.txt               rm .git/HEAD      mv a.txt ..      mv .env b     cp .env b
    cp -t.git/hooks a.txt         cp a.txt .gi?     cp a.txt .git/x -S y           tee .mcp.json
    cp --target-directory=OUTSIDE a.txt             cp web/.mcp.json .             timeout 5 rm ../x
    cat -u OUTSIDE/notes.txt      grep -R KEY       grep -z KEY .env               sed -i 1d .git/HEAD
  `),
  )('asks about %s, whose operands a rule does not cover', async (command) => {
    expect(await decide(command, { allow: fileRules })).toBe('ask');
  });

  it.each(
    table(`
    rm -rf web *.txt     cp a.txt .      mv web/app.ts .     mkdir -p x/y      cat -u a.txt
    grep -z /api/ a.txt  sed -i /x/d a.txt                   cp -r web copy    ls | tee /dev/null
  `),
  )('allows %s, which stays in the project', async (command) => {
    expect(await decide(command, { allow: fileRules, permissions: 'ask' })).toBe('allow');
  });

  it('allows the operands that a rule spells out, and no others', async () => {
    const options = { allow: ['rm ../x'] };
    expect(await decide('rm ../x a.txt', options)).toBe('allow');
    expect(await decide('rm ../x ../y', options)).toBe('ask');
  });

  it('suggests only rules that work', async () => {
    const word = fc.constantFrom(
      'npm',
      'test',
      '-x',
      'A=1',
      '"a b"',
      '*.txt',
      '$X',
      '>log',
      '&&',
      '|',
      'cat',
      'rm',
      '.env',
      'timeout',
      '5',
    );
    const property = fc.asyncProperty(
      fc.array(word, { minLength: 1, maxLength: 6 }),
      async (words) => {
        const { refusal = '' } = await check(words.join(' '));
        const rules = [...refusal.matchAll(/--allow "(.*?)"/g)].map((match) => match[1]);
        fc.pre(rules.length > 0);
        expect(await decide(words.join(' '), { allow: rules })).toBe('allow');
      },
    );
    await fc.assert(property, { numRuns: 300 });
  });
});

describe('deny rules', () => {
  const policy = { permissions: 'full', allow: ['*'], deny: ['rm -rf', 'git push', 'touch'] };

  it.each([
    ...table(String.raw`
      touch x            /usr/bin/touch x     TOUCH x               \touch x            A=1 touch x
      sudo -u me touch x                      env -i A=1 touch x    ls | xargs -n1 touch
      bash -lc 'touch x'                      eval touch x          env -S 'touch x'    sh <<< 'touch x'
      find . -exec touch {} +                 sudo sh -c "nice sh -c 'touch x'"         trap 'touch x' EXIT
      git -C web push    rm -fr x             rm x -r -f            echo touch x | sh   $PROGRAM x
      git $(echo push)   {touch,x}            /usr/bin/tou?h x      bash -c "$SCRIPT"   echo push | xargs git
      nice $PROGRAM      echo "unclosed       echo $(if)            eval rm -rf x
      rm --recursive --force x                rm -R --forc x
    `),
    'bash <<END\ntouch x\nEND',
  ])('denies %s even with full permissions', async (command) => {
    expect(await decide(command, policy)).toBe('deny');
  });

  it.each(
    table(`
    echo touch         git stash push       git commit -m push    rm -r x     rm *.tmp
    command -v touch   find . -name touch   bash build.sh $X      timeout 5 ls $X
    for f in *; do wc "$f"; done
  `),
  )('leaves %s alone', async (command) => expect(await decide(command, policy)).toBe('allow'));

  it('wins over a read-only command, and asks when it is unsure', async () => {
    expect(await decide('ls', { deny: ['ls'] })).toBe('deny');
    expect(await decide('git $X', { allow: ['git'], deny: ['git push'] })).toBe('ask');
  });

  it('runs anything under full permissions when there are none', async () => {
    expect(await decide('echo "unclosed', { permissions: 'full' })).toBe('allow');
  });

  it('refuses input that is too large or too deep to analyse', async () => {
    const commands = ['ls '.repeat(50_000), 'ls;'.repeat(5_000), `${'eval '.repeat(500)}ls`];
    for (const command of [...commands, `${'$('.repeat(5_000)}ls${')'.repeat(5_000)}`]) {
      expect(await decide(command, policy)).toBe('deny');
    }
  });

  it('finds a command however it is nested, and never lets it pass as read-only', async () => {
    const nesting = fc.constantFrom(
      ...[
        '( @ )',
        '{ @; }',
        'ls && @',
        'ls | @',
        '@ | cat',
        'echo "$( @ )"',
        'cat <( @ )',
        'A=$( @ )',
      ],
      ...['if @; then ls; fi', 'while ls; do @; done', 'f() { @; }', 'case a in a) @;; esac'],
      ...[
        'ls > "$( @ )"',
        'cat <<< "$( @ )"',
        'echo $(( $( @ ) ))',
        '[[ $( @ ) ]]',
        `echo $\{A:-$( @ )}`,
      ],
    );
    const property = fc.asyncProperty(fc.array(nesting, { maxLength: 5 }), async (layers) => {
      const command = layers.reduce((inner, layer) => layer.split('@').join(inner), 'touch x');
      expect((await check(command, policy)).refusal).toContain('"touch" forbids');
      expect(await decide(command)).toBe('ask');
    });
    await fc.assert(property, { numRuns: 300 });
  });
});
