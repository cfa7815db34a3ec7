export type { TokenRequest } from './admin.js';
export { type ChatHandlerOptions, chatHandler } from './chat/chat-handler.js';
export type { LogEntry } from './log.js';
export type { WorkerOptions } from './start-process.js';
export { type ServerOptions, startServer, type TenonServer } from './start-server.js';
export { startWorker, type TenonWorker } from './start-worker.js';
