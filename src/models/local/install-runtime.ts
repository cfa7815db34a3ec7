// Installs node-llama-cpp, with its prebuilt llama.cpp for this platform alone, by the user's npm.

import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { sizeInWords } from '../../core/wording.js';
import { runProgram } from '../../system/process-run.js';
import { cleanUpAtExit } from '../../system/process-watchdog.js';
import { providerSecrets } from '../model-settings.js';
import type { Environment } from './choice.js';
import { withFolderLock } from './folder-lock.js';
import { hasRuntime, RUNTIME_VERSION, runtimeFolder } from './folders.js';
import type { Progress } from './progress.js';
import { RUNTIME_DOWNLOAD_BYTES } from './status.js';

const INSTALL_MS = 15 * 60_000;

const BUILDS: Record<string, string> = {
  'darwin-arm64': 'mac-arm64-metal',
  'darwin-x64': 'mac-x64',
  'linux-arm64': 'linux-arm64',
  'linux-x64': 'linux-x64',
};

const FLAGS = [
  '--ignore-scripts',
  // The optional packages are the builds for GPUs and other platforms: 650 MB.
  '--omit=optional',
  // The runtime's own dependencies have ranges. This keeps out releases that were never tried.
  '--before=2026-12-30',
  '--global=false',
  '--no-audit',
  '--no-fund',
  '--no-update-notifier',
  '--loglevel=error',
];

export async function installRuntime(env: Environment, progress: Progress): Promise<void> {
  const folder = runtimeFolder(env);
  await withFolderLock(folder, 'the runtime', progress, async () => {
    if (await hasRuntime(env)) return;
    progress.report(`Installing llama.cpp (about ${sizeInWords(RUNTIME_DOWNLOAD_BYTES)})`);
    // npm reads the .npmrc of the folder that it runs in, which must not be a project's.
    const staging = await mkdtemp(`${folder}+`);
    const keep = cleanUpAtExit(staging);
    try {
      await installInto(staging, env, progress.signal);
      await rm(folder, { recursive: true, force: true });
      await rename(staging, folder);
    } finally {
      await rm(staging, { recursive: true, force: true });
      keep();
    }
  });
}

async function installInto(folder: string, env: Environment, signal: AbortSignal): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const build = BUILDS[platform];
  if (!build) throw new Error(`llama.cpp has no build for ${platform} here. Use Ollama instead.`);
  const dependencies = {
    'node-llama-cpp': RUNTIME_VERSION,
    [`@node-llama-cpp/${build}`]: RUNTIME_VERSION,
    '@huggingface/jinja': '0.5.13',
  };
  await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const { code, stderr } = await runProgram('npm', ['install', `--prefix=${folder}`, ...FLAGS], {
    cwd: folder,
    env: Object.fromEntries(
      Object.entries(env).filter(([name]) => ![...providerSecrets(), 'HF_TOKEN'].includes(name)),
    ),
    signal,
    timeoutMs: INSTALL_MS,
    maxBytes: 1_000_000,
  });
  if (code === 0) return;
  const advice = /EBADPLATFORM/.test(stderr)
    ? 'It needs glibc on Linux. Use Ollama instead.'
    : 'Check that npm can reach its registry, and run again.';
  throw new Error(`npm could not install llama.cpp. ${advice}\n${preview(stderr, 600)}`);
}
