export type { TenonEvent } from '../core/events.js';
export { ApiError } from './api-error.js';
export { TenonClient } from './client.js';
export type { ConnectionOptions } from './connection.js';
export type { PullRequest, RepoDiff } from './hosting.js';
export type { OrgLimits, RunOptions, ServerThread } from './schemas.js';
