// The messages of the RPC layer, and the interface of a transport that carries them.
import { type ErrorCode, TenonError } from '../core/errors.js';

/** `call` is the id of the call that a message belongs to. A call's own request has `id === call`. */
export type RpcMessage =
  | { type: 'request'; id: string; call: string; method: string; params?: unknown }
  | { type: 'notification'; call: string; method: string; params?: unknown }
  | { type: 'result'; id: string; value?: unknown }
  | { type: 'failure'; id: string; code: string; message: string };

/** The method of the notification that cancels a call. */
export const CANCEL = '$cancel';

/** The call that a message from the handling side belongs to. */
export function callIdOf(message: RpcMessage): string {
  return 'call' in message ? message.call : message.id;
}

export interface Channel {
  /** Throws if this message cannot be sent, for example because it is too large. */
  send(message: RpcMessage): void;
  /** Called once, by the client or server that uses the channel. */
  listen(onMessage: (message: RpcMessage) => void, onClose: (reason: Error) => void): void;
  close(): void;
}

/** Calls reject with this error when their channel closes before the result arrives. */
export class ChannelClosed extends TenonError {
  constructor(message = 'The connection has closed.') {
    super('failed', message);
  }
}

const STRING_FIELDS: Record<RpcMessage['type'], string[]> = {
  request: ['id', 'call', 'method'],
  notification: ['call', 'method'],
  result: ['id'],
  failure: ['id', 'code', 'message'],
};

/** Written without zod, because programs that run in a sandbox bundle this file and must start fast. */
export function isRpcMessage(value: unknown): value is RpcMessage {
  const fields: Record<string, unknown> = Object(value);
  return Object.entries(STRING_FIELDS).some(
    ([type, names]) =>
      fields.type === type && names.every((name) => typeof fields[name] === 'string'),
  );
}

const ERROR_CODES: Record<ErrorCode, true> = {
  usage: true,
  model: true,
  'context-overflow': true,
  limit: true,
  stopped: true,
  'invalid-output': true,
  checks: true,
  'thread-busy': true,
  store: true,
  failed: true,
};

export function isErrorCode(code: string): code is ErrorCode {
  return Object.hasOwn(ERROR_CODES, code);
}
