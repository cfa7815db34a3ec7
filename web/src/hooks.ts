import { useEffect, useState } from 'react';
import useSWR, { mutate, type SWRConfiguration, type SWRResponse } from 'swr';
import type { Arguments } from '../../src/api/connection.js';
import type { ReplyOf, RouteName } from '../../src/api/routes.js';
import { messageOf } from '../../src/core/errors.js';
import { client } from './session.js';

/**
 * Fetches an API route, with a cache that all components share. Pass `null` to skip the request.
 */
export function useApi<N extends RouteName>(
  name: N,
  given: Arguments<N> | null = {},
  options?: SWRConfiguration,
): SWRResponse<ReplyOf<N>, Error> {
  return useSWR(given && [name, given], () => client.request(name, given ?? {}), {
    dedupingInterval: 500,
    ...options,
  });
}

export function refresh(...names: RouteName[]): Promise<unknown> {
  return mutate((key) => Array.isArray(key) && names.includes(key[0]));
}

export interface Action {
  run(work: () => Promise<unknown>): Promise<void>;
  isBusy: boolean;
  problem: string | undefined;
}

/** Tracks the busy state and the error of a request that a button or form makes. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; problem?: string }>({ isBusy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    setState({ isBusy: true });
    setState({ isBusy: false, problem: await work().then(() => undefined, messageOf) });
  }
  return { run, isBusy: state.isBusy, problem: state.problem };
}

export function useTitle(title: string | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · Tenon` : 'Tenon';
  }, [title]);
}
