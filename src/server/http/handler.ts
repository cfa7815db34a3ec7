import type { BodyOf, ParamsOf, QueryOf, ReplyOf, ROUTES, RouteName } from '../../api/routes.js';
import type { OwnedThread } from '../data/directory.js';
import type { Caller } from '../data/tokens.js';
import type { Workspaces } from '../hosted/workspaces.js';
import type { Backend } from '../runs/backend.js';
import type { Dispatcher } from '../runs/dispatcher.js';
import type { Stream } from './streams.js';

export interface Services extends Backend {
  dispatcher: Dispatcher;
  /** For looking at hosted threads' work, which may be on another machine. */
  views: Workspaces;
  /** Acts at once on tokens that were revoked and members who were removed. */
  sweep(): Promise<void>;
}

type Spec<N extends RouteName> = (typeof ROUTES)[N];

/** A request that has passed its route's checks. */
type Checked<N extends RouteName> = {
  caller: Caller;
  params: ParamsOf<N>;
  query: QueryOf<N>;
  body: BodyOf<N>;
  header(name: string): string | undefined;
} & (Spec<N> extends { access: 'reader' | 'owner' } ? { thread: OwnedThread } : unknown) &
  (Spec<N> extends { format: string } ? { stream: Stream } : unknown);

type Outcome<N extends RouteName> =
  Spec<N> extends { format: string }
    ? unknown
    : Spec<N> extends { reply: unknown }
      ? ReplyOf<N>
      : unknown;

export type Handlers = {
  [N in RouteName]: (request: Checked<N>, services: Services) => Promise<Outcome<N>>;
};
