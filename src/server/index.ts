export type { TokenRequest } from './admin.js';
export type { LogEntry } from './log.js';
export { type ServerOptions, startServer, type TenonServer } from './start-server.js';
export { type ChatHandlerOptions, chatHandler } from './web/chat-handler.js';
