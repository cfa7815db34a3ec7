import { compactNow } from '../core/processors/compaction.js';
import type { Run } from '../core/run.js';
import type { ModelSource } from '../extensions/library/models.js';

/** By the model that has seen the conversation, since its agent may allow no other. */
export async function compactThread(models: ModelSource, run: Run): Promise<string> {
  const { context } = run.conversation;
  const hasShrunk = context && (await compactNow(models.find(context.model), run));
  return hasShrunk ? '' : 'The conversation is too short to gain from a summary.';
}
