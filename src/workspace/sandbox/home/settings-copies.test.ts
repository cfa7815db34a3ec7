import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeFolder } from '../../../../test/support/folders.js';
import { copySettings, withoutCredentials } from './settings-copies.js';

/** Real-looking settings. Lines after `-` must go, and `SECRET@` must go from its URL. */
const SAMPLES = {
  '.npmrc': `registry=https://npm.example.test/
@corp:registry=https://SECRET@npm.example.test/corp/
-//npm.example.test/:_authToken=SECRET
-//npm.example.test/corp/:_password="SECRET"
-_auth = SECRET
-; //old.example.test/:_authToken=SECRET
-https-proxy=http://me:SECRET@proxy.example.test:8080
init-author-name=Me
save-exact=true
`,
  '.gitconfig': `[user]
\tname = Me
\temail = me@example.test
[credential "https://git.example.test"]
-\tpassword = SECRET
[http "https://git.example.test/"]
-\textraHeader = Authorization: Bearer SECRET
[url "https://SECRET@git.example.test/"]
\tinsteadOf = git@git.example.test:
[github]
-\ttoken = \\
-\t\tSECRET
[pull]
\trebase = true
`,
  'pip.conf': `[global]
index-url = https://SECRET@pypi.example.test/simple
extra-index-url =
    https://SECRET@one.example.test/simple
    https://two.example.test/simple
timeout = 60
`,
  '.yarnrc': `registry "https://npm.example.test"
-"//npm.example.test/:_authToken" "SECRET"
`,
  '.yarnrc.yml': `npmRegistryServer: "https://npm.example.test"
-npmAuthToken: SECRET
npmScopes:
  corp:
    npmRegistryServer: "https://npm.example.test/corp"
-    npmAuthIdent: "me:SECRET"
nodeLinker: node-modules
`,
  'settings.xml': `<settings>
  <mirrors><mirror><id>corp</id><url>https://SECRET@maven.example.test</url></mirror></mirrors>
</settings>
`,
  'config.toml': `[registries.corp]
index = "sparse+https://cargo.example.test/index/"
-token = "Bearer SECRET"
[net]
git-fetch-with-cli = true
`,
  env: `GOPROXY=https://SECRET@go.example.test,direct
GOFLAGS=-mod=mod
`,
};
const original = (sample) => sample.replace(/^-/gm, '').replaceAll('SECRET@', 'me:SECRET@');
const cleaned = (sample) => sample.replace(/^-.*\n/gm, '').replaceAll('SECRET@', '');

function copyOf(content) {
  const path = join(makeFolder({ settings: content }), 'settings');
  return copySettings([path], '/nowhere', () => true).files[path];
}

const MAVEN = `<settings>
  <servers>
    <server><id>corp</id><username>me</username><password>SECRET</password>
      <configuration><httpHeaders><property><value>SECRET</value></property></httpHeaders></configuration>
    </server>
  </servers>
  <proxies><proxy><host>proxy.example.test</host><password>SECRET</password></proxy></proxies>
  <profiles><profile><properties>
    <gpg.passphrase>SECRET</gpg.passphrase><sonar.token>SECRET</sonar.token><jdk>21</jdk>
  </properties></profile></profiles>
</settings>`;

describe.each(Object.entries(SAMPLES))('a copy of %s', (_name, sample) => {
  test('loses its credentials and nothing else', () => {
    expect(copyOf(original(sample))).toBe(cleaned(sample));
  });

  test('is the same from a file with CRLF and a byte order mark', () => {
    const copy = copyOf(`\uFEFF${original(sample).replaceAll('\n', '\r\n')}`);
    expect(copy.replaceAll('\r\n', '\n')).toBe(cleaned(sample));
  });
});

test("Maven's servers, proxies and secret properties go, and the XML stays whole", () => {
  expect(copyOf(MAVEN).replace(/\s/g, '')).toBe(
    '<settings><profiles><profile><properties><jdk>21</jdk></properties></profile></profiles></settings>',
  );
});

test.each([
  ['a folded YAML value', 'npmAuthToken: >-\n  SECRET\nnodeLinker: pnp\n'],
  ['a YAML value on the next line', 'npmAuthToken:\n  "SECRET"\nnodeLinker: pnp\n'],
  ['a TOML string of several lines', 'token = """\nSECRET"""\n'],
  [
    'an inline TOML table',
    '[install.scopes]\ncorp = { token = "SECRET", url = "https://a.test" }\n',
  ],
  ['CDATA', '<properties>\n<db.password><![CDATA[SECRET]]></db.password>\n</properties>\n'],
  ['an @ in a password', 'index-url = https://me@corp.test:a@SECRET@pypi.example.test/\n'],
  ['a last line with no end', 'fund=false\n_authToken=SECRET'],
])('no token survives in %s', (_form, settings) => {
  expect(copyOf(settings)).not.toContain('SECRET');
});

test('a token never survives, whatever is around it', () => {
  const token = fc.stringMatching(/^[\w+/=.-]{8,40}$/).map((it) => `Q7${it}`);
  const space = fc.constantFrom('', ' ', '\t', '  ');
  const key = fc.constantFrom(
    ...['//npm.example.test/:_authToken', '_auth', '_password', 'npmAuthToken', 'npmAuthIdent'],
    ...['token', 'TOKEN', 'password', 'extraheader', 'api-key', 'client_secret', 'oauth-token'],
  );
  const assignment = fc
    .tuple(space, key, space, fc.constantFrom('=', ':', ' '), space, fc.constantFrom('', '"', "'"))
    .map((parts) => (secret) => parts.join('') + secret + parts.at(-1));
  const line = fc.oneof(
    assignment,
    fc.constant((secret) => `url = https://me:${encodeURIComponent(secret)}@example.test/`),
    fc.constant((secret) => `<signing.key>${secret}</signing.key>`),
  );
  const ordinary = Object.values(SAMPLES).flatMap((it) => cleaned(it).split('\n'));
  const others = fc.array(fc.constantFrom(...ordinary), { maxLength: 4 });
  fc.assert(
    fc.property(token, line, others, others, (secret, lineWith, before, after) => {
      const copy = withoutCredentials([...before, lineWith(secret), ...after].join('\n'));
      expect(copy).not.toContain('Q7');
      for (const kept of [...before, ...after]) expect(copy).toContain(kept);
    }),
    { numRuns: 500 },
  );
});

describe('what settings refer to', () => {
  const copy = (files, isShowable = () => true) => {
    const home = makeFolder(files);
    return { home, ...copySettings([join(home, 'main'), join(home, 'missing')], home, isShowable) };
  };

  test('is copied if it is included, without its token, even in a circle', () => {
    const { home, files } = copy({
      main: '[include]\n\tpath = ~/work/git\n',
      'work/git': '[include]\n\tpath = ../main\n[github]\n\ttoken = SECRET\n',
    });
    expect(Object.keys(files)).toEqual([join(home, 'main'), join(home, 'work/git')]);
    expect(JSON.stringify(files)).not.toContain('SECRET');
  });

  test('is listed if it is a cache, a certificate or a folder of hooks', () => {
    const main = `cache=~/npm\ncafile="/corp/ca.pem"\nhooksPath = hooks # mine
      <localRepository>$\{user.home}/maven</localRepository>`;
    const { home, ...found } = copy({ main });
    expect(found).toMatchObject({
      caches: [join(home, 'npm'), join(home, 'maven')],
      certificates: ['/corp/ca.pem'],
      toolchains: [join(home, 'hooks')],
    });
  });

  test('is left out if it may not be shown', () => {
    const { home, files, caches } = copy(
      { main: 'path = other\ncache=~/x\n', other: '' },
      () => false,
    );
    expect([Object.keys(files), caches]).toEqual([[join(home, 'main')], []]);
  });
});
