import type { ReplyFinished } from '../events.js';
import { searchesOf } from '../messages.js';
import { isWithin } from '../paths.js';
import { callOfSearch } from './call-items.js';
import type { ViewUpdate, WordsItem } from './items.js';
import type { Sources } from './sources.js';

type Kind = WordsItem['type'];

/** In the order in which a model writes them. */
const KINDS: readonly Kind[] = ['reasoning', 'text'];

/** The words of each agent: live while the model writes them, and then as they were stored. */
export class Replies {
  readonly #sources: Sources;
  readonly #live = new Map<string, Partial<Record<Kind, WordsItem>>>();
  /** How many replies each path has finished. A live item so gets the id of its stored form. */
  readonly #counts = new Map<string, number>();

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  stream(path: string, kind: Kind, delta: string): ViewUpdate[] {
    if (!delta) return [];
    const live = this.#live.get(path);
    const text = (live?.[kind]?.text ?? '') + delta;
    const item = { ...this.#item(path, kind, text), isLive: true };
    this.#live.set(path, { ...live, [kind]: item });
    return [{ type: 'streamed', item, delta }];
  }

  /** Catches up with all that the model has written, after a connection was lost. */
  restate(path: string, whole: Record<Kind, string>): ViewUpdate[] {
    const known = (kind: Kind): string => this.#live.get(path)?.[kind]?.text ?? '';
    const isSameReply = KINDS.every((kind) => whole[kind].startsWith(known(kind)));
    return [
      ...(isSameReply ? [] : this.discard(path)),
      ...KINDS.flatMap((kind) => this.stream(path, kind, whole[kind].slice(known(kind).length))),
    ];
  }

  finish(path: string, { content }: ReplyFinished): ViewUpdate[] {
    const live = this.#live.get(path);
    const updates = KINDS.flatMap((kind): ViewUpdate[] => {
      const text = content.map((it) => (it.type === kind ? it.text : '')).join('');
      if (text.trim()) return [{ type: 'added', item: this.#item(path, kind, text) }];
      return live?.[kind] ? [{ type: 'discarded', item: live[kind] }] : [];
    });
    const count = this.#counts.get(path) ?? 0;
    const searches = searchesOf(content).map((search, index): ViewUpdate => {
      const id = `search ${path} ${count} ${index}`;
      const item = {
        type: 'call',
        id,
        ...callOfSearch(search),
        ...this.#sources.at(path),
      } as const;
      return { type: 'added', item };
    });
    this.#live.delete(path);
    this.#counts.set(path, count + 1);
    return [...updates, ...searches];
  }

  discard(path: string): ViewUpdate[] {
    const items = Object.values(this.#live.get(path) ?? {});
    this.#live.delete(path);
    return items.map((item) => ({ type: 'discarded', item }));
  }

  discardWithin(ancestor: string): ViewUpdate[] {
    const paths = [...this.#live.keys()].filter((path) => isWithin(path, ancestor));
    return paths.flatMap((path) => this.discard(path));
  }

  #item(path: string, type: Kind, text: string): WordsItem {
    const id = `${type} ${path} ${this.#counts.get(path) ?? 0}`;
    return { type, id, text, ...this.#sources.at(path) };
  }
}
