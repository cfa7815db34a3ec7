// Replaces the snapshots' file lock in the hosted sandbox's bundle, which has no native module.
// Only one process uses the snapshots there.
import { Turns } from '../../../core/turns.js';

const turns = new Turns();

export function withLock<T>(_file: string, work: () => Promise<T>): Promise<T> {
  return turns.take(work);
}
