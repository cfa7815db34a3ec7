import * as z from 'zod';
import { withDeadline } from '../../core/abort.js';
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import type { Snippet, SnippetLimits, SnippetOutcome } from './snippet.js';

const BASE_URL = 'https://api.riza.io';
/** Riza's own default, which every plan allows. */
const MEMORY_MB = 128;
/** The request may take twice the time limit, to allow for the network and Riza's queue. */
const DEADLINE_FACTOR = 2;

const replySchema = z.object({
  exit_code: z.number(),
  stdout: z.string(),
  stderr: z.string(),
  duration: z.number().default(0),
});

export interface RizaAccount {
  apiKey: string;
  baseUrl?: string;
}

interface RizaOptions extends RizaAccount {
  /** For its proxy variables. */
  env: NodeJS.ProcessEnv;
  limits: SnippetLimits;
  signal: AbortSignal;
}

/** Runs a snippet at Riza, which gives it no network unless asked to. */
export async function runAtRiza(snippet: Snippet, options: RizaOptions): Promise<SnippetOutcome> {
  const { seconds, outputCharacters } = options.limits;
  const wait = DEADLINE_FACTOR * seconds;
  const reason = `Riza did not answer in ${wait} s. Try again later.`;
  const { status, text } = await withDeadline(
    { ms: wait * 1000, reason, signal: options.signal },
    (signal) => post(snippet, { ...options, signal }),
  );
  if (status !== 200) throw new Error(explainStatus(status, preview(text, 300)));
  if (text.length > outputCharacters) {
    return { output: '', exitCode: null, limit: `output limit of ${outputCharacters} characters` };
  }
  const { exit_code: exitCode, stdout, stderr, duration } = parseReply(text);
  const output = [stdout.replace(/\n$/, ''), stderr].filter(Boolean).join('\n');
  if (exitCode === 0) return { output, exitCode };
  if (duration >= seconds * 1000) return { output, exitCode, limit: `time limit of ${seconds} s` };
  const isOutOfMemory = /MemoryError|out of memory/i.test(stderr);
  return { output, exitCode, limit: isOutOfMemory ? `memory limit of ${MEMORY_MB} MB` : undefined };
}

async function post(
  { language, code, input }: Snippet,
  { apiKey, baseUrl = BASE_URL, env, limits, signal }: RizaOptions,
): Promise<{ status: number; text: string }> {
  const redact = (text: string) => text.replaceAll(apiKey, '[key]');
  const theirs = { execution_timeout: limits.seconds, memory_size: MEMORY_MB };
  try {
    const { status, body } = await send(`${baseUrl.replace(/\/+$/, '')}/v1/execute`, {
      method: 'POST',
      headers: { authorization: `Bearer ${apiKey}`, 'content-type': 'application/json' },
      body: JSON.stringify({ language, code, stdin: input, limits: theirs }),
      env,
      silenceMs: 0,
      signal,
    });
    const text = await readText(body, limits.outputCharacters + 1);
    // A server may quote the key that it refuses. The snippet never had it.
    return { status, text: status === 200 ? text : redact(text) };
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(`The request to Riza failed: ${redact(messageOf(error))}.`);
  }
}

function parseReply(text: string): z.infer<typeof replySchema> {
  try {
    return replySchema.parse(JSON.parse(text));
  } catch {
    throw new Error(
      "Riza's answer is not the JSON of a result. The user should check RIZA_BASE_URL.",
    );
  }
}

function explainStatus(status: number, said: string): string {
  const detail = `(HTTP ${status}${said && `: ${said}`})`;
  if (status === 401 || status === 403) {
    return `Riza refused the key ${detail}. The user should check RIZA_API_KEY.`;
  }
  if (status === 429) return `Riza's rate limit is reached ${detail}. Try again later.`;
  if (status >= 500) return `Riza is failing ${detail}. Try again later.`;
  return `Riza refused the request ${detail}.`;
}
