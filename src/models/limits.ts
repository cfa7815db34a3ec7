/** The deadlines, delays and caps of a request to a model. */
export interface Limits {
  /** The wait for the first token of a reply, or of one of its blocks. */
  firstTokenMs: number;
  betweenTokensMs: number;
  /** The delay before the first retry. It doubles for each one after, up to 30 s. */
  retryDelayMs: number;
  /** How long one request may wait between its attempts, in all. */
  longestWaitMs: number;
  discoveryMs: number;
  replyCharacters: number;
}

const MINUTE = 60_000;

export const HOSTED_LIMITS: Limits = {
  // A model may reason for minutes before it says anything.
  firstTokenMs: 10 * MINUTE,
  betweenTokensMs: 3 * MINUTE,
  retryDelayMs: 500,
  longestWaitMs: 10 * MINUTE,
  discoveryMs: 3000,
  replyCharacters: 4_000_000,
};

export const SELF_HOSTED_LIMITS: Limits = {
  ...HOSTED_LIMITS,
  // A CPU reads a long prompt slowly, and Ollama is silent while it writes a tool call.
  firstTokenMs: 30 * MINUTE,
  betweenTokensMs: 15 * MINUTE,
};
