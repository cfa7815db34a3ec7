export const LANGUAGES = ['python', 'javascript', 'typescript'] as const;

export interface Snippet {
  language: (typeof LANGUAGES)[number];
  code: string;
  /** Its stdin. */
  input?: string;
}

export const LIMITS = {
  seconds: 30,
  /** Node and its threads claim a part of this before a snippet starts. */
  memoryMb: 1_024,
  fileMb: 64,
  codeCharacters: 100_000,
  inputCharacters: 1_000_000,
  outputCharacters: 1_000_000,
};

export type SnippetLimits = typeof LIMITS;

export interface SnippetOutcome {
  /** Its stdout and stderr. */
  output: string;
  /** Null when it was stopped. */
  exitCode: number | null;
  /** The limit that ended it, in words such as `time limit of 30 s`. */
  limit?: string;
}
