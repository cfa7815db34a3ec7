import { makeFolder } from './folders.js';

const temporary = makeFolder();

/** All that the gate asks of a sandbox, for tests that judge calls and run none. */
export const sandboxStandIn = ({ hasSandbox = false } = {}) => ({
  temporary,
  protectedPaths: async () => [],
  executor: async () => (hasSandbox ? () => undefined : undefined),
});
