import type { ApprovalRequest } from '../../core/approval.js';
import type { TenonEvent } from '../../core/events.js';
import { type Detail, reportChecks } from './checks.js';
import { describeDenial, describePreparing, describeRetry, goOnHint } from './describe.js';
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
export function answerReporter(detail: Detail = 'doubts'): Reporter {
  const asked = new Map<string, ApprovalRequest>();
  const preparing = preparations();
  return (event) => {
    if (event.type === 'warning.raised') stderr.line(event.text, 'yellow');
    if (event.type === 'model.retrying') stderr.line(describeRetry(event), 'yellow');
    if (event.type === 'run.paused') stderr.line(`The run was paused. ${event.reason}`, 'yellow');
    preparing(event);
    if (event.type === 'approval.requested') asked.set(event.approvalId, event.request);
    if (event.type === 'approval.answered' && event.answer.decision === 'unattended') {
      const request = asked.get(event.approvalId);
      if (request) stderr.line(describeDenial(request), 'yellow');
    }
    if (event.type !== 'run.finished') return;
    if (event.error) stderr.line(event.error.message, 'red');
    else stdout.line(event.text);
    if (!event.error) reportChecks(event.checks, detail);
    const hint = goOnHint(event, event.threadId);
    if (hint) stderr.line(hint, 'dim');
  };
}

/** A line for each stage of getting a model ready, and for each tenth of a download. */
function preparations(): Reporter {
  let said = '';
  return (event) => {
    if (event.type !== 'model.preparing') return;
    const { text, bytes } = event;
    const stage = `${text.replace(/\d/g, '')} ${bytes && Math.floor((10 * bytes.done) / bytes.total)}`;
    if (stage !== said) stderr.line(describePreparing(event), 'dim');
    said = stage;
  };
}
