import { TenonError } from './errors.js';
import type { Model, ModelChoice } from './model.js';

type Resolver = (choice: ModelChoice | undefined) => Model;

let resolver: Resolver = (choice) => {
  if (typeof choice === 'object' && 'generate' in choice) return choice;
  throw new TenonError('usage', "Model names need Tenon's providers: import 'tenon' first.");
};

/**
 * The core imports no provider, so the package's entry point sets the function that resolves model
 * names.
 */
export function setModelResolver(resolve: Resolver): void {
  resolver = resolve;
}

export function toModel(choice: ModelChoice | undefined): Model {
  return resolver(choice);
}
