import { preview } from '../../core/clip.js';
import type { TenonEvent } from '../../core/events.js';
import { isDelegated, lastId, parentPath, ROOT_PATH } from '../../core/paths.js';

/** Names the agents of a run briefly, so that the lines of those that work at once can be told apart. */
export function speakers(): (event: TenonEvent) => string {
  const labels = new Map<string, string>();
  let delegated = 0;
  return (event) => {
    const { path } = event;
    if (path === ROOT_PATH) return '';
    if (event.type === 'step.started' && event.isCall) {
      labels.set(path, labels.get(parentPath(path)) ?? '');
    }
    if (!labels.has(path)) {
      const name = event.type === 'step.started' ? event.name : 'child';
      const id = lastId(path);
      const label = isDelegated(id) ? `${name} ${++delegated}` : id.replace(/~[\d.]+$/, '');
      labels.set(path, `[${preview(label, 30)}] `);
    }
    return labels.get(path) ?? '';
  };
}
