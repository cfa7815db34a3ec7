import { defineConfig } from 'vitest/config';

const project = (name, include, timeout) => ({
  // The timeouts guard against hangs. No test asserts on speed.
  test: {
    name,
    include,
    setupFiles: ['test/support/setup.ts'],
    testTimeout: timeout,
    hookTimeout: timeout,
  },
});

export default defineConfig({
  test: {
    // Tests mostly wait for processes, so no core needs to be kept free.
    maxWorkers: '100%',
    projects: [
      project(
        'main',
        ['{src,web}/**/*.test.ts', 'test/*.test.ts', 'test/{guards,web}/*.test.ts'],
        120_000,
      ),
      project('install', ['test/install/*.test.ts'], 600_000),
      project('model', ['test/model/*.test.ts'], 1_800_000),
    ],
  },
});
