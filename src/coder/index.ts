export { type CoderOptions, createCoder } from './coder.js';
export type { Mode } from './modes.js';
