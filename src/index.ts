import { setModelResolver } from './core/model-resolver.js';
import { resolveModel } from './models/resolve-model.js';

setModelResolver(resolveModel);

export { Agent, type AgentOptions, type Step } from './core/agent.js';
export type { ApprovalAnswer, ApprovalRequest } from './core/approval.js';
export { type ErrorCode, TenonError } from './core/errors.js';
export type { RunFinished, StoredEvent, TenonEvent } from './core/events.js';
export { AgentStep } from './core/loop/agent-step.js';
export { InitialPromptGenerator } from './core/loop/initial-prompt-generator.js';
export type { LoopSetup } from './core/loop/loop-setup.js';
export { ResponseExecutor } from './core/loop/response-executor.js';
export type { ContentPart, Message, ToolCall } from './core/messages.js';
export type { Effort, Model, ModelChoice, ModelReply, ModelRequest, Prompt } from './core/model.js';
export { Processable, RunError, type RunOptions } from './core/processable.js';
export type { Processor } from './core/processor.js';
export type { Project } from './core/project.js';
export type { Run } from './core/run.js';
export type { Store } from './core/store.js';
export { type Tool, type ToolContext, tool } from './core/tool.js';
export type { ToolResult } from './core/tool-result.js';
export type { Usage } from './core/usage.js';
export type { UserInput } from './core/user-input.js';
export { resolveModel } from './models/resolve-model.js';
export { openProject, type ProjectOptions } from './threads/open-project.js';
