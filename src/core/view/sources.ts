import { preview } from '../clip.js';
import { isDelegated, lastId, parentPath, ROOT_PATH } from '../paths.js';
import type { Source } from './items.js';

const MAX_LABEL = 30;

export const OWN_AGENT: Source = { speaker: '', parents: [] };

/** Knows which agent each path belongs to, so that agents at work together can be told apart. */
export class Sources {
  readonly #byPath = new Map<string, Source>();
  #delegated = 0;

  at(path: string): Source {
    if (path === ROOT_PATH) return OWN_AGENT;
    // A watcher that joins a resumed run has not seen its steps start.
    const source = this.#byPath.get(path) ?? {
      speaker: this.#newLabel(path, isDelegated(lastId(path)) ? 'child' : undefined),
      parents: this.at(parentPath(path)).parents,
    };
    this.#byPath.set(path, source);
    return source;
  }

  /** A step that only wraps one `host` call belongs to the agent above it. */
  addHostCall(path: string): void {
    this.#byPath.set(path, this.at(parentPath(path)));
  }

  /** A delegated sub-agent is labelled with its name and a number, and a step with its id. */
  addAgent(path: string, itemId: string, delegatedName?: string): void {
    const speaker = this.#byPath.get(path)?.speaker ?? this.#newLabel(path, delegatedName);
    this.#byPath.set(path, { speaker, parents: [...this.at(parentPath(path)).parents, itemId] });
  }

  #newLabel(path: string, delegatedName: string | undefined): string {
    if (delegatedName) return `${preview(delegatedName, MAX_LABEL)} ${++this.#delegated}`;
    // The id of a step that code did not name ends in a counter, such as `~2`.
    return preview(lastId(path).replace(/~[\d.]+$/, ''), MAX_LABEL);
  }
}
