import type { Endpoint } from './driver.js';
import type { Failure } from './failure.js';
import { keyVariableOf, type Provider } from './providers.js';

/** What the user can do about a failure that retries did not cure. */
export function adviceFor(failure: Failure, provider: Provider, endpoint: Endpoint): string {
  const { name, urlVariable, keyVariables, selfHosted } = provider;
  const { modelId, baseUrl, env } = endpoint;
  switch (failure.kind) {
    case 'key':
      return `Set ${keyVariableOf(provider, env) ?? keyVariables[0]} to a valid key.`;
    case 'quota':
      return "Check the account's credit and limits, or choose another model.";
    case 'unreachable':
      if (failure.message.includes('through the proxy')) {
        return 'Check the proxy, or add the host to NO_PROXY.';
      }
      if (name === 'ollama')
        return `Start Ollama with \`ollama serve\`, or correct ${urlVariable}.`;
      if (selfHosted) return `Start the server, or correct ${urlVariable}.`;
      return `Check your network${env[urlVariable] ? ` and ${urlVariable}` : ''}.`;
    case 'not-found':
      if (name === 'ollama') return `Download the model with \`ollama pull ${modelId}\`.`;
      if (!env[urlVariable]) return "Check the model's name.";
      return name === 'openai'
        ? `Check the model's name. If ${baseUrl} has no Responses API, use openai-compatible.`
        : `Check the model's name, and that ${baseUrl} (${urlVariable}) is the root of the API.`;
    case 'transient':
    case 'stalled':
      return 'Try again later, or choose another model.';
    case 'permanent':
      return /not support tool/.test(failure.message) ? 'Choose a model that can call tools.' : '';
    case 'overflow':
      return '';
  }
}
