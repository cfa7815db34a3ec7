import type { Endpoint } from './driver.js';
import type { Failure } from './failure.js';
import type { Provider } from './provider.js';
import { keyVariableOf, urlVariableOf } from './providers.js';

/** What the user can do about a failure that retries did not cure. */
export function adviceFor(failure: Failure, provider: Provider, endpoint: Endpoint): string {
  const { name, api, config, cloud, selfHosted } = provider;
  const { modelId, baseUrl, env } = endpoint;
  const urlSetting = config?.url ? `providers.${name}.url` : urlVariableOf(provider, env);
  switch (failure.kind) {
    case 'key':
      return keyAdvice(provider, endpoint);
    case 'quota':
      return "Check the account's credit and limits, or choose another model.";
    case 'unreachable':
      if (failure.message.includes('through the proxy')) {
        return 'Check the proxy, or add the host to NO_PROXY.';
      }
      if (api === 'ollama') return 'Start Ollama with `ollama serve`, or correct OLLAMA_HOST.';
      if (selfHosted) return `Start the server, or correct ${urlSetting}.`;
      return `Check your network${urlSetting ? ` and ${urlSetting}` : ''}.`;
    case 'not-found':
      if (api === 'ollama') return `Download the model with \`ollama pull ${modelId}\`.`;
      if (cloud) return cloud.notFound;
      if (!urlSetting) return "Check the model's name.";
      return api === 'openai'
        ? `Check the model's name. If ${baseUrl} has no Responses API, use openai-compatible.`
        : `Check the model's name, and that ${baseUrl} (${urlSetting}) is the root of the API.`;
    case 'transient':
    case 'stalled':
      return 'Try again later, or choose another model.';
    case 'permanent':
      if (/on-demand throughput/.test(failure.message)) {
        return `Name an inference profile, such as ${name}/global.${modelId}.`;
      }
      if (api === 'openai-compatible' && /\/v1\/responses/.test(failure.message)) {
        return config
          ? `Set providers.${name}.api to openai.`
          : `Use openai/${modelId}, with this address in OPENAI_BASE_URL.`;
      }
      return /not support tool/.test(failure.message) ? 'Choose a model that can call tools.' : '';
    case 'overflow':
      return '';
  }
}

function keyAdvice(provider: Provider, { env, signsIn }: Endpoint): string {
  const { name, cloud, keyVariables } = provider;
  if (cloud && signsIn) return cloud.signIn(env);
  const variable = keyVariableOf(provider, env) ?? keyVariables[0];
  if (variable) return `Set ${variable} to a valid key.`;
  return `Check providers.${name}.headers, or name the key's variable in its keyVariable.`;
}
