export { type ReplayModel, type ReplayOptions, replayModel } from './replay-model.js';
export type { Responder, ScriptedModel, ScriptedReply } from './scripted-model.js';
export { scriptedModel } from './scripted-model.js';
