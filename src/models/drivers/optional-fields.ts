// A request has fields that make it cheaper or better, but that it can do without. Gateways and
// older servers refuse some of them. A refused field is left out of every later request.
import { isObject, type Json } from '../../core/json.js';
import { EFFORTS } from '../../core/model.js';
import { Failure } from '../failure.js';

export interface OptionalField {
  /** What the user is told is left out. */
  name: string;
  /** Matches an error that is about this field. */
  error: RegExp;
  /** Where it is in the body. `*` stands for every item of a list. */
  paths: string[];
  /** Narrows the paths to the values whose JSON matches. */
  value?: RegExp;
}

export const CACHE_MARKERS: OptionalField = {
  name: 'cache markers',
  error: /cache_control|prompt caching/i,
  paths: ['', 'system.*.', 'messages.*.content.*.'].map((owner) => `${owner}cache_control`),
};

export const WEB_SEARCH: OptionalField = {
  name: 'web search',
  error: /(web|google)[ _]?search|search (as tool|grounding)/i,
  paths: ['tools.*', 'include.*'],
  value: /^(\{"type":"(openrouter:)?web_search|"web_search|\{"googleSearch")/,
};

/** A field that errors call by its own name. */
export function named(path: string): OptionalField {
  const name = path.slice(path.lastIndexOf('.') + 1);
  // Google spells a field in both camel case and snake case.
  const error = new RegExp(name.replace(/[A-Z]/g, '_?$&'), 'i');
  return { name, error, paths: [path] };
}

/**
 * Each level is refused on its own: a model that cannot stop reasoning refuses `none`, and still
 * takes `high`.
 */
export function effortLevels(path: string, error = /reasoning|effort|thinking/i): OptionalField[] {
  return EFFORTS.map((level) => ({
    name: `the effort "${level}"`,
    error,
    paths: [path],
    value: new RegExp(`"${level}"`),
  }));
}

/** Of the fields that an error seems to be about, the first in `fields` is left out. */
export function withOptionalFields(send: typeof fetch, fields: OptionalField[]): typeof fetch {
  /** With the error for which each was left out. */
  const refused = new Map<OptionalField, string>();
  return async (url, init) => {
    const body = without(String(init?.body), [...refused.keys()]);
    try {
      return await send(url, { ...init, body });
    } catch (error) {
      if (!(error instanceof Failure) || !mayBeAboutField(error)) throw error;
      const said = error.hints.body ?? '';
      const culprit = fields.find((it) => it.error.test(said) && remove(JSON.parse(body), it));
      if (culprit) {
        refused.set(culprit, error.message);
        throw new Failure(error.kind, error.message, { dropped: culprit.name });
      }
      // The error is the same without these fields, so they were not its cause.
      for (const [field, message] of refused) if (message === error.message) refused.delete(field);
      throw error;
    }
  };
}

function mayBeAboutField({ kind, hints }: Failure): boolean {
  return kind === 'permanent' && hints.rejected !== 'signature';
}

function without(json: string, fields: OptionalField[]): string {
  if (fields.length === 0) return json;
  const body: Json = JSON.parse(json);
  for (const field of fields) remove(body, field);
  return JSON.stringify(body);
}

/** Returns whether the body had the field. */
function remove(body: Json, { paths, value }: OptionalField): boolean {
  const isIt = (item: Json | undefined): boolean =>
    item !== undefined && (!value || value.test(JSON.stringify(item)));

  function removeAt(owner: Json | undefined, [key = '', ...rest]: string[]): boolean {
    if (Array.isArray(owner)) {
      if (rest.length > 0) return owner.map((item) => removeAt(item, rest)).includes(true);
      const index = owner.findIndex(isIt);
      return index >= 0 && owner.splice(index, 1).length > 0;
    }
    if (!isObject(owner)) return false;
    if (rest.length > 0) return removeAt(owner[key], rest);
    return isIt(owner[key]) && delete owner[key];
  }
  return paths.map((path) => removeAt(body, path.split('.'))).includes(true);
}
