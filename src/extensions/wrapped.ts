import { Processable } from '../core/processable.js';
import type { Run } from '../core/run.js';

type Like = Partial<Pick<Processable<never, unknown>, 'description' | 'maxCost' | 'defaults'>>;

/** Stands in for other work, under its name and at the same path. */
export class Wrapped<In, Out> extends Processable<In, Out> {
  protected override readonly isConversation: boolean;
  /** As a tool, it takes what the other work takes. */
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
