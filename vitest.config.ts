import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['src/**/*.test.ts', 'test/**/*.test.ts'],
    setupFiles: ['test/support/setup.ts'],
    // A guard against hangs. No test asserts on speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
