/** The path of a thread's own agent. Its steps and children write below it. */
export const ROOT_PATH = '/';

export function childPath(parent: string, id: string): string {
  const segment = id.replace(/[%/]/g, encodeURIComponent);
  return parent === ROOT_PATH ? `/${segment}` : `${parent}/${segment}`;
}

export function parentPath(path: string): string {
  return path.slice(0, path.lastIndexOf('/')) || ROOT_PATH;
}

export function lastId(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1).replace(/%25|%2F/g, decodeURIComponent);
}

export function depthOf(path: string): number {
  return path === ROOT_PATH ? 0 : path.split('/').length - 1;
}

export function isWithin(path: string, ancestor: string): boolean {
  return ancestor === ROOT_PATH || path === ancestor || path.startsWith(`${ancestor}/`);
}

const DELEGATED = 'delegate-';

/** The id of the step that a call of `delegate` starts. */
export function delegatedId(callId: string): string {
  return DELEGATED + callId;
}

export function isDelegated(id: string): boolean {
  return id.startsWith(DELEGATED);
}
