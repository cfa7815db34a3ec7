/** From the fewest rights to the most. */
export const PERMISSIONS = ['read-only', 'ask', 'workspace', 'full'] as const;

/**
 * - `read-only`: nothing changes.
 * - `ask`: every change needs approval.
 * - `workspace`: files in the project change freely; commands need approval or an allow rule.
 * - `full`: nothing needs approval. Deny rules still hold.
 *
 * Plainly read-only commands run in every mode.
 */
export type Permissions = (typeof PERMISSIONS)[number];

/** What the agent may do on this machine. */
export interface Policy {
  permissions: Permissions;
  /** Commands that never need approval, by their first words, such as `npm test`. */
  allow: readonly string[];
  /** Commands that never run. Deny wins over everything. */
  deny: readonly string[];
}
