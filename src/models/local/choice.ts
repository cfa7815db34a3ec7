// Parses a model name such as `local` or `local/OWNER/REPO:QUANT`, without touching the disk.
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { TenonError } from '../../core/errors.js';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface HubChoice {
  kind: 'hub';
  title: string;
  repo: string;
  revision: string;
  /** The quantisation in upper case, such as `Q4_K_M`. Without one, a common one is chosen. */
  quant?: string;
  /** The size of the weights, when it is known without asking the hub. */
  bytes?: number;
}

export type Choice = HubChoice | { kind: 'file'; title: string; path: string };

const DEFAULT: HubChoice = {
  kind: 'hub',
  title: 'Qwen3 4B Instruct',
  repo: 'unsloth/Qwen3-4B-Instruct-2507-GGUF',
  revision: 'a06e946bb6b655725eafa393f4a9745d460374c9',
  quant: 'Q4_K_M',
  bytes: 2_497_281_120,
};

export function isLocal(name: string): boolean {
  return /^local(\/|$)/.test(name);
}

export function parseChoice(name: string, env: Environment): Choice {
  const id = name.replace(/^local\/?/, '');
  if (isLocal(name) && id === '') return DEFAULT;
  if (isLocal(name) && /\.gguf$/i.test(id)) {
    return { kind: 'file', title: basename(id), path: absolutePath(id, env) };
  }
  // The owner, repository and quantisation become folder names, so none may start with a dot.
  const [, repo, quant] = /^local\/(\w[\w.-]*\/\w[\w.-]*)(?::(\w[\w.-]*))?$/.exec(name) ?? [];
  if (repo) return { kind: 'hub', title: id, repo, revision: 'main', quant: quant?.toUpperCase() };
  const forms = 'local, local/OWNER/REPO, local/OWNER/REPO:QUANT or local/PATH.gguf';
  throw new TenonError('usage', `"${name}" names no local model. Write ${forms}.`);
}

/** Expands a leading `~`, which no shell does in a settings file or in the middle of a word. */
function absolutePath(path: string, env: Environment): string {
  return /^~(\/|$)/.test(path) ? join(env.HOME || homedir(), path.slice(1)) : resolve(path);
}
