/** A question for the person in charge of a run. */
export type ApprovalRequest = {
  /** What would happen, such as `Run a command`. */
  action: string;
  /** Exactly what would run or change: the command line, the path. */
  subject: string;
  /** Why this needs an answer. */
  reason: string;
  /** What else the answer depends on, such as the text that would be written. */
  detail?: string;
  /** The flags that would allow it without asking, such as `--allow "npm test"`. */
  allowedBy?: string;
};

export type ApprovalAnswer =
  | { decision: 'allow' }
  /** The model sees the reason. */
  | { decision: 'deny'; reason?: string }
  /** Nobody was there to ask, which counts as a denial. */
  | { decision: 'unattended' };
