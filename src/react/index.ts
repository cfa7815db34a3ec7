export type { ChatError, ChatState, NewChatMessage } from './chat.js';
export type {
  ApprovalPart,
  AssistantMessage,
  ChatMessage,
  ChatPart,
  NotePart,
  StepPart,
  UserMessage,
  WordsPart,
} from './chat-message.js';
export { type UseChat, type UseChatOptions, useChat } from './use-chat.js';
