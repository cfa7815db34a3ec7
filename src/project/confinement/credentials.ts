import { join } from 'node:path';
import { userHome } from '../../workspace/paths.js';
import { isUnsearchable } from '../gate/secrets.js';

/** Below the user's home. Shell files are here because that is where people export their keys. */
const PLACES = `
  .ssh .gnupg .password-store .local/share/keyrings Library/Keychains .config/op .vault-token
  .aws .azure .kube .docker .oci .config/gcloud .config/doctl .terraform.d .config/rclone .s3cfg
  .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli .config/hub
  .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .yarnrc.yml
  .gradle/gradle.properties .config/composer/auth.json .pgpass .my.cnf .cache/huggingface/token
  .tenon .claude .claude.json .codex .gemini .pi .local/share/opencode .config/github-copilot
  .env .envrc .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .config/fish
  .bash_history .zsh_history .local/share/fish .psql_history .python_history .node_repl_history
  .mozilla .config/google-chrome .config/chromium .config/BraveSoftware Library/Cookies`
  .trim()
  .split(/\s+/);

/** Variables that move one of those places. */
const MOVED =
  `AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
  CLOUDSDK_CONFIG AZURE_CONFIG_DIR KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR GNUPGHOME`.split(/\s+/);

const SECRET_NAME =
  /(^|_)((API|ACCESS|SECRET|PRIVATE)?KEYS?|AUTH|PASS|PAT|DSN|COOKIE|JWT|WEBHOOK)(_|\d*$)|TOKENS?(_|\d*$)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|_PWD$/i;
/** A password in an address, a header, a private key, or a token with a well-known prefix. */
const SECRET_VALUE =
  /:\/\/[^\s/@:]*:[^\s/@]+@|authorization:|-----BEGIN .*PRIVATE KEY|^(sk-|gh[opsu]_|github_pat_|glpat-|xox[abp]-|npm_|hf_|AKIA|AIza)[\w-]{16}/i;

/** Where credentials are usually kept. Neither file tools nor sandboxed commands get there. */
export function credentialPaths(env: NodeJS.ProcessEnv): string[] {
  const home = userHome(env);
  const settings = env.XDG_CONFIG_HOME;
  const alsoIn = (place: string) =>
    settings && place.startsWith('.config/') ? [join(settings, place.slice(8))] : [];
  return [
    ...PLACES.flatMap((place) => [join(home, place), ...alsoIn(place)]),
    ...MOVED.flatMap((name) => (env[name]?.startsWith('/') ? env[name] : [])),
    // It names the registry too, so it stays in sight unless it holds a token.
    ...[join(home, '.npmrc')].filter(isUnsearchable),
  ];
}

export function withoutSecrets(
  env: NodeJS.ProcessEnv,
  passed: readonly string[] = [],
): NodeJS.ProcessEnv {
  const kept = Object.entries(env).flatMap(([name, value = '']) => {
    const isCount = /TOKENS/i.test(name) && /^\d{1,8}$/.test(value);
    if (isCount || passed.includes(name)) return [[name, value]];
    // Git counts these, and fails when one is missing.
    if (/^GIT_CONFIG_(KEY|VALUE)_/.test(name))
      return [[name, SECRET_VALUE.test(value) ? '' : value]];
    return SECRET_NAME.test(name) || SECRET_VALUE.test(value) ? [] : [[name, value]];
  });
  return Object.fromEntries(kept);
}
