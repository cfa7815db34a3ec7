// Stands in for the snapshots' lock in the jail's bundle, which has no native module. One process uses them there.
import { Turns } from '../../core/turns.js';

const turns = new Turns();

export function withLock<T>(_file: string, work: () => Promise<T>): Promise<T> {
  return turns.take(work);
}
