/** From the fewest rights to the most. */
export const PERMISSIONS = ['read-only', 'ask', 'workspace', 'full'] as const;

/**
 * - `read-only`: nothing changes. Commands run in the sandbox, which keeps the project as it is.
 * - `ask`: every change needs approval.
 * - `workspace`: files in the project change freely, and commands run freely in the sandbox.
 * - `full`: no sandbox, and nothing needs approval. Deny rules still hold.
 *
 * Plainly read-only commands run in every mode.
 */
export type Permissions = (typeof PERMISSIONS)[number];
