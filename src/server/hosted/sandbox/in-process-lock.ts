// Replaces the snapshots' file lock in the hosted sandbox's bundle, which has no native module.
// Only one process uses the snapshots there.
import { Mutex } from '../../../core/mutex.js';

const mutex = new Mutex();

export function withLock<T>(_file: string, work: () => Promise<T>): Promise<T> {
  return mutex.runExclusive(work);
}
