// Where developers' tools usually keep things, below the home. A tool that is not listed here works
// too: it is found through the PATH, and its cache starts empty.

const words = (text: string): string[] => text.trim().split(/\s+/);
/** macOS has its own names for two of the usual folders. */
const withMacNames = (paths: string[]): string[] => [
  ...paths,
  ...paths
    .map((it) => it.replace(/^\.cache\//, 'Library/Caches/'))
    .map((it) => it.replace(/^\.(local\/share|config)\//, 'Library/Application Support/'))
    .filter((it) => it.startsWith('Library/')),
];

/** Programs and their libraries, which work even when they cannot be changed. */
export const TOOLCHAINS = withMacNames(
  words(`
  .local/bin .local/lib .local/include .asdf .local/share/mise .nix-profile
  .nvm .volta .fnm .local/share/fnm .nodenv .local/share/pnpm Library/pnpm .yarn/bin
  .config/yarn/global .bun/bin .bun/install/global .deno/bin
  .cache/ms-playwright .cache/puppeteer .cache/Cypress .cache/selenium
  .pyenv .local/share/uv/python .local/share/uv/tools .local/pipx .local/share/pipx
  .local/share/pypoetry .virtualenvs .local/share/virtualenvs Library/Python
  miniconda3 anaconda3 miniforge3 micromamba .conda/envs
  go/bin .goenv .cargo/bin .rustup .sdkman .jdks .jenv Library/Java Android/Sdk Library/Android/sdk
  .rbenv .rvm .rubies .gem/ruby .local/share/gem .dotnet/tools .ghcup .opam .juliaup`),
);

/** What package managers have downloaded or built. */
export const CACHES = withMacNames(
  words(`
  .npm/_cacache .npm/_npx .local/share/pnpm/store Library/pnpm/store .cache/pnpm .cache/yarn
  .yarn/berry .bun/install/cache .cache/deno .cache/node .cache/node-gyp .cache/electron
  .cache/prisma .cache/pip .cache/uv .cache/pypoetry .cache/pre-commit .conda/pkgs
  go/pkg .cache/go-build .cargo/registry .cargo/git .cache/sccache .cache/ccache .conan2/p
  .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper .gradle/jdks .ivy2/cache .cache/coursier
  .nuget/packages .cache/composer .pub-cache/hosted .hex/packages .cabal/packages .cabal/store
  .cache/zig .julia/packages .julia/artifacts`),
);

/** Settings that name a registry or a version. The sandbox gets copies without credentials. */
export const SETTINGS = withMacNames(
  words(`
  .gitconfig .config/git/config .config/git/ignore .config/git/attributes
  .tool-versions .asdfrc .config/mise/config.toml .nvmrc .python-version
  .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/config.yaml
  .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml .config/pypoetry/config.toml .condarc
  .config/go/env .cargo/config .cargo/config.toml .m2/settings.xml .m2/toolchains.xml .gemrc`),
);

/** Variables with which users move one of those places. */
export const MOVED_BY: Record<string, string> = {
  XDG_CACHE_HOME: '.cache',
  XDG_DATA_HOME: '.local/share',
  XDG_CONFIG_HOME: '.config',
  ASDF_DATA_DIR: '.asdf',
  NVM_DIR: '.nvm',
  VOLTA_HOME: '.volta',
  npm_config_cache: '.npm',
  PNPM_HOME: '.local/share/pnpm',
  BUN_INSTALL: '.bun',
  COREPACK_HOME: '.cache/node',
  PLAYWRIGHT_BROWSERS_PATH: '.cache/ms-playwright',
  PYENV_ROOT: '.pyenv',
  PIP_CACHE_DIR: '.cache/pip',
  UV_CACHE_DIR: '.cache/uv',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg',
  GOCACHE: '.cache/go-build',
  CARGO_HOME: '.cargo',
  RUSTUP_HOME: '.rustup',
  GRADLE_USER_HOME: '.gradle',
};

/** Variables that name an installation. */
export const INSTALLED_AT = words(
  'JAVA_HOME MAVEN_HOME GOROOT VIRTUAL_ENV CONDA_PREFIX GEM_HOME DOTNET_ROOT ANDROID_HOME',
);

/** A machine behind a company's proxy needs these to reach anything. Each names a file or a folder. */
export const CERTIFICATES = words(`SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE
  PIP_CERT CURL_CA_BUNDLE CARGO_HTTP_CAINFO GIT_SSL_CAINFO`);
