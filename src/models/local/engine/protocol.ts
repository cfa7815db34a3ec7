// What passes between Tenon and the process that holds a model.

export interface EngineOptions {
  /** The folder that node-llama-cpp is installed in. */
  runtime: string;
  weights: string;
  window: number;
  preambleFile: string;
}

export interface Turn {
  role: 'system' | 'user' | 'assistant';
  content: string;
}

export interface Job {
  turns: Turn[];
  /** Each tool's name, description and schema, as JSON. */
  tools: string[];
  /** The tools' names, and the grammar that holds a reply from its first call's opening tag on. */
  calls?: { names: string[]; grammar: string };
  /** For models that can reason first, or not. */
  thinks: boolean;
}

export type JobEvent =
  | { type: 'reading'; done: number; total: number }
  | { type: 'text'; text: string }
  | {
      type: 'finished';
      promptTokens: number;
      cachedTokens: number;
      replyTokens: number;
      isCutOff: boolean;
    };

export type ToEngine = { type: 'start'; id: string; job: Job } | { type: 'stop'; id: string };

export type FromEngine =
  | { type: 'loaded'; window: number }
  | { type: 'unloadable'; reason: string }
  | { type: 'event'; id: string; event: JobEvent }
  | { type: 'failed'; id: string; kind: 'overflow' | 'permanent'; reason: string };
