// Kept apart from the providers' table, so that a bundle that only reads settings has no driver.
import type { Driver, Endpoint } from './driver.js';
import type { ProviderName } from './provider.js';

type DriverModule = { createDriver(endpoint: Endpoint): Driver | Promise<Driver> };

const DRIVERS: Record<ProviderName, () => Promise<DriverModule>> = {
  anthropic: () => import('./drivers/anthropic.js'),
  openai: () => import('./drivers/openai.js'),
  google: () => import('./drivers/google.js'),
  openrouter: () => import('./drivers/openrouter.js'),
  'openai-compatible': () => import('./drivers/openai-compatible.js'),
  ollama: () => import('./drivers/ollama.js'),
  bedrock: () => import('./drivers/bedrock.js'),
  vertex: () => import('./drivers/vertex.js'),
  azure: () => import('./drivers/azure.js'),
};

export async function loadDriver(api: ProviderName, endpoint: Endpoint): Promise<Driver> {
  return (await DRIVERS[api]()).createDriver(endpoint);
}
