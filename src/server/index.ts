export type { TokenRequest } from './admin.js';
export type { LogEntry } from './log.js';
export type { WorkerOptions } from './open-backend.js';
export { type ServerOptions, startServer, type TenonServer } from './start-server.js';
export { startWorker, type TenonWorker } from './start-worker.js';
export { type ChatHandlerOptions, chatHandler } from './web/chat-handler.js';
