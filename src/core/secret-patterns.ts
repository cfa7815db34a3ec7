/** The name of a variable that holds a secret. */
export const SECRET_NAME =
  /(^|_)((API|ACCESS|SECRET|PRIVATE)?KEYS?|AUTH|PASS|PAT|DSN|COOKIE|JWT|WEBHOOK)(_|\d*$)|TOKENS?(_|\d*$)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|_PWD$/i;
/** A password in an address, a header, a private key, or a token with a well-known prefix. */
export const SECRET_VALUE =
  /:\/\/[^\s/@:]*:[^\s/@]+@|authorization:|-----BEGIN .*PRIVATE KEY|^(sk-|gh[opsu]_|github_pat_|glpat-|xox[abp]-|npm_|hf_|AKIA|AIza)[\w-]{16}/i;
