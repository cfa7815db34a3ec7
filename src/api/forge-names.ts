export const FORGES = ['github', 'gitlab', 'gitea', 'none'] as const;
