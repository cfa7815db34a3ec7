import type { JsonStream } from '../../api/json-stream.js';
import type { BodyOf, ParamsOf, QueryOf, ReplyOf, ROUTES, RouteName } from '../../api/routes.js';
import type { ServerContext } from '../context.js';
import type { OwnedThread } from '../data/threads.js';
import type { Caller } from '../data/tokens.js';
import type { Dispatcher } from '../runs/dispatcher.js';
import type { ServerThreads } from '../runs/server-threads.js';
import type { Stream } from './streams.js';

export interface Services extends ServerContext {
  dispatcher: Dispatcher;
  threads: ServerThreads;
  /** Closes the streams of revoked tokens, and stops the runs of removed members. */
  sweep(): Promise<void>;
}

type Spec<N extends RouteName> = (typeof ROUTES)[N];

/** A request that has passed its route's checks. */
type ValidRequest<N extends RouteName> = {
  caller: Caller;
  params: ParamsOf<N>;
  query: QueryOf<N>;
  body: BodyOf<N>;
  header(name: string): string | undefined;
} & (Spec<N> extends { access: 'reader' | 'owner' } ? { thread: OwnedThread } : unknown) &
  (Spec<N> extends { format: string } ? { stream: Stream } : unknown);

type Reply<N extends RouteName> =
  Spec<N> extends { format: string }
    ? unknown
    : Spec<N> extends { reply: unknown }
      ? ReplyOf<N> | JsonStream
      : unknown;

export type Handlers = {
  [N in RouteName]: (request: ValidRequest<N>, services: Services) => Promise<Reply<N>>;
};
