// What differs between a team's server (`tenon serve`) and one person's (`tenon web`).
import { ApiError } from '../api/api-error.js';
import type { ModelChoice } from '../core/model.js';
import { isAnySetUp } from '../models/resolve-model.js';
import type { Personal } from './personal.js';

export interface ServerMode {
  readonly name: 'team' | 'personal';
  /** Whether to wait at startup for an earlier server to release the SQLite database. */
  readonly waitsForDatabase: boolean;
  /** Whether startup must find a default model, or else fail. */
  needsModelAtStart(configured: ModelChoice | undefined): boolean;
  /** Throws a 403 for a request to a host name that this server must not answer to. */
  assertHostname(hostname: string): void;
  /** Tests and stores the default model that a user chose in the web app. */
  chooseModel: Personal['chooseModel'];
}

export const TEAM_MODE: ServerMode = {
  name: 'team',
  waitsForDatabase: true,
  needsModelAtStart: () => true,
  assertHostname: () => undefined,
  async chooseModel() {
    throw new ApiError(403, 'usage', "A server's default model is set by whoever runs it.");
  },
};

export function personalMode(personal: Personal): ServerMode {
  return {
    name: 'personal',
    waitsForDatabase: false,
    // Without a model, the web app asks the user to choose one.
    needsModelAtStart: (configured) => Boolean(configured) || isAnySetUp(),
    assertHostname(hostname) {
      // The server listens on loopback, so any other name means DNS rebinding.
      if (hostname !== '127.0.0.1' && hostname !== 'localhost')
        throw new ApiError(403, 'usage', 'Open this at 127.0.0.1.');
    },
    chooseModel: (choice) => personal.chooseModel(choice),
  };
}
