export { MCPServer, type MCPServerOptions, type RunningServer } from './mcp-server.js';
