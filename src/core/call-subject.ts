import type { JsonObject } from './json.js';

const TELLING = [
  'command',
  'pattern',
  'glob',
  'path',
  'task',
  'goal',
  'title',
  'language',
  'a',
  'name',
];

/** The argument that says most about a call. */
export function subjectOf(input: JsonObject): string {
  return TELLING.map((key) => input[key]).find((value) => typeof value === 'string') ?? '';
}
