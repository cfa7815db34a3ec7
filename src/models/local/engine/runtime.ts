// Types for the API of node-llama-cpp that Tenon uses. The package is installed on first use, so its
// own types are not available.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

export interface Runtime {
  getLlama(options: object): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: Weights; grammar: object }) => object;
  Template: new (source: string) => { render(variables: object): string };
}

interface Llama {
  cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string }): Promise<Weights>;
  createGrammar(options: { grammar: string }): Promise<object>;
}

export interface Weights {
  trainContextSize: number;
  fileInfo: { metadata: { tokenizer?: { chat_template?: string } } };
  tokens: {
    bos: number | null;
    bosString: string | null;
    eosString: string | null;
    shouldPrependBosToken: boolean;
  };
  tokenize(text: string, withSpecial: boolean, options?: 'trimLeadingSpace'): number[];
  detokenize(tokens: number[], withSpecial: boolean, before?: number[]): string;
  createContext(options: object): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

/** The tokens that the model has evaluated, with their KV cache. */
export interface Sequence {
  nextTokenIndex: number;
  adaptStateToTokens(tokens: number[], allowShift: false): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  /** A token that it yields is read only when the next is asked for. */
  evaluate(tokens: number[], options: object): AsyncIterable<number>;
  /** For models that cannot step back to any token they like. It does nothing for the rest. */
  takeCheckpoint(): Promise<void>;
  clearHistory(): Promise<void>;
  saveStateToFile(path: string): Promise<unknown>;
  loadStateFromFile(path: string, consent: { acceptRisk: true }): Promise<void>;
}

export async function importRuntime(folder: string): Promise<Runtime> {
  const { resolve } = createRequire(join(folder, 'package.json'));
  const load = (name: string) => import(pathToFileURL(resolve(name)).href);
  const { getLlama, LlamaGrammarEvaluationState } = await load('node-llama-cpp');
  const { Template } = await load('@huggingface/jinja');
  return { getLlama, LlamaGrammarEvaluationState, Template };
}
