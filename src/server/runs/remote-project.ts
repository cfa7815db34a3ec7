import { createHash } from 'node:crypto';
import type * as z from 'zod';
import { type ProjectRequest, RESULTS, type RelayReport } from '../../api/relay.js';
import { messageOf, TenonError } from '../../core/errors.js';
import { INTERRUPTED } from '../../core/folds/round.js';
import { newId } from '../../core/ids.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { describeIssues } from '../../core/schema.js';
import { errorResult } from '../../core/tool-result.js';
import type { Relay } from './relay.js';

type Result<M extends ProjectRequest['method']> = z.output<(typeof RESULTS)[M]>;

export type Line = Pick<Relay, 'ask'>;

/** The project at the other end of a line, for one run. `isHandedOver`: another client has had that run. */
export function remoteProject(relay: Line, run: Run, isHandedOver: boolean): Project {
  async function ask<R extends ProjectRequest>(
    request: R,
    signal = run.stopped,
  ): Promise<Result<R['method']>> {
    const report = await relay.ask(newId(), request, { signal });
    if (!report) throw signal.reason ?? new TenonError('stopped', 'The run has ended.');
    return resultOf<R['method']>(request.method, report);
  }

  return {
    canRejoin: true,
    describe: (memo, agent) => ask({ method: 'describe', memo, agent }),
    definitions: () => ask({ method: 'definitions' }),
    toolsSince: (version) => ask({ method: 'toolsSince', version }),
    notices: (about, agent) => ask({ method: 'notices', about, agent }),
    whenJobEnds: (agent, signal) =>
      ask({ method: 'whenJobEnds', agent }, signal).catch(() => false),
    // No run should wait for this, least of all one that is being stopped.
    release: async (agent) =>
      void ask({ method: 'release', agent }, run.ended).catch(() => undefined),
    checks: (runIds, needsFingerprint) =>
      ask({ method: 'checks', runIds: [...runIds], needsFingerprint }),
    undo: () => Promise.reject(new TenonError('usage', "Only the user's own machine can undo.")),
    async call({ isRepeat = false, threadId: _threadId, ...call }, hooks) {
      // The same after a restart, so that the client knows the call again.
      const id = createHash('sha256')
        .update(JSON.stringify([run.taskSeq, call.agent, call.id]))
        .digest('hex');
      const mayHaveRun = isRepeat && (isHandedOver || run.runIds.length > 1);
      const report = await relay.ask(id, { method: 'call', call, mayHaveRun }, hooks);
      try {
        return report ? resultOf('call', report) : INTERRUPTED;
      } catch (error) {
        return errorResult(messageOf(error));
      }
    },
  };
}

function resultOf<M extends ProjectRequest['method']>(method: M, report: RelayReport): Result<M> {
  if (report.type === 'failure') throw new TenonError('failed', report.message);
  const { data, error } = RESULTS[method].safeParse('value' in report ? report.value : undefined);
  if (!error) return data as Result<M>;
  const fix = 'Use the same version of Tenon as the server.';
  throw new TenonError(
    'failed',
    `The client's result for ${method} is not right. ${fix}\n${describeIssues(error)}`,
  );
}
