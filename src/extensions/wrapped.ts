import { Processable } from '../core/processable.js';
import type { Run } from '../core/run.js';

type Like = Partial<Pick<Processable<never, unknown>, 'description' | 'maxCost' | 'defaults'>>;

/**
 * A `Processable` with the name and options of `like`, and a different `execute`. It adds no step
 * to the path.
 */
export class Wrapped<In, Out> extends Processable<In, Out> {
  protected override readonly isConversation: boolean;
  /** Copied from `like`, so that the wrapper takes the same input when it is used as a tool. */
  readonly inputSchema: unknown;

  constructor(
    like: Like & { name: string },
    readonly execute: (input: In, run: Run) => Promise<Out>,
  ) {
    super(like.name, { ...like.defaults, description: like.description, maxCost: like.maxCost });
    const { isConversation = true, inputSchema } = Object(like);
    this.isConversation = isConversation;
    this.inputSchema = inputSchema;
  }
}
