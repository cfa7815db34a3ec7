import type { ApprovalRequest } from '../../core/approval.js';
import type { TenonEvent } from '../../core/events.js';
import { type Detail, reportChecks } from './checks.js';
import { describeDenial } from './describe.js';
import { stderr, stdout } from './terminal.js';

export type Reporter = (event: TenonEvent) => void;

/** `--json`: every event on a line of its own. */
export function jsonReporter(): Reporter {
  return (event) => {
    stdout.line(JSON.stringify(event));
    if (event.type !== 'run.finished') return;
    if (event.error) stderr.line(event.error.message, 'red');
    else reportChecks(event.checks, 'doubts');
  };
}

/** `-p`: the answer on stdout, and on stderr only what the user must know. */
export function answerReporter(detail: Detail = 'doubts', isAnswerShown = () => false): Reporter {
  const asked = new Map<string, ApprovalRequest>();
  return (event) => {
    if (event.type === 'warning.raised') stderr.line(event.text, 'yellow');
    if (event.type === 'model.retrying') {
      const wait = event.delayMs > 0 ? ` Retrying in ${(event.delayMs / 1000).toFixed(1)} s.` : '';
      stderr.line(event.reason + wait, 'yellow');
    }
    if (event.type === 'approval.requested') asked.set(event.approvalId, event.request);
    if (event.type === 'approval.answered' && event.answer.decision === 'unattended') {
      const request = asked.get(event.approvalId);
      if (request) stderr.line(describeDenial(request), 'yellow');
    }
    if (event.type !== 'run.finished') return;
    if (event.error) stderr.line(event.error.message, 'red');
    else if (!isAnswerShown()) stdout.line(event.text);
    if (!event.error) reportChecks(event.checks, detail);
    if (event.status === 'limit' || event.status === 'stopped') {
      stderr.line(`To go on: tenon --session ${event.threadId}`, 'dim');
    }
  };
}
