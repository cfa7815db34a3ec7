// Stands in for @vscode/ripgrep in the hosted sandbox's bundle, where no package can be looked up.
export const rgPath: string = process.env.TENON_RIPGREP ?? 'rg';
