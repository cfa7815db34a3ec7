import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import { errorResult, type ToolResult } from '../../core/tool-result.js';

/** The result for the model if the answer is a refusal, or `undefined` if the call may run. */
export function refusalAfter(
  question: ApprovalRequest,
  answer: ApprovalAnswer,
): ToolResult | undefined {
  switch (answer.decision) {
    case 'allow':
    case 'always':
      return undefined;
    case 'deny':
      return refusal(
        'denied',
        answer.reason
          ? `The user declined this, and said: ${answer.reason}`
          : 'The user declined this. Do not try it another way; ask them how to go on.',
      );
    default:
      return refusal(
        'refused: needs approval',
        `Refused. This needs approval, and nobody is here to give it. ${question.reason} Do not ` +
          'work around this. Do what you can without it, and tell the user that ' +
          (question.allowedBy
            ? `\`${question.allowedBy}\` allows it.`
            : 'it needs their approval.'),
      );
  }
}

export function refusal(summary: string, text: string): ToolResult {
  return { ...errorResult(text), display: { summary, outcome: 'denied' } };
}
