// How events become the parts of a run's messages.

import type { TenonEvent } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import { textOf } from '../core/messages.js';
import { childPath, delegatedId, isWithin, ROOT_PATH } from '../core/paths.js';
import type { AssistantMessage, ChatPart, NotePart, StepPart, WordsPart } from './chat-message.js';

const MAX_LIVE_OUTPUT = 16_000;
/** A note or a child's question can come between two deltas, but not this many. */
const LIVE_REACH = 20;
/** Only the calls of the latest reply can be running. */
const RUNNING_REACH = 200;

/** `run` has the messages of the event's run, and is changed in place. */
export function foldParts(run: readonly AssistantMessage[], event: TenonEvent): void {
  const { path } = event;
  const top = run.at(-1)?.parts ?? [];
  const own = (path !== ROOT_PATH && agentAround(run, path)?.parts) || top;
  const idOf = (callId: string): string => `${path} ${callId}`;
  const childOf = (callId: string): string => childPath(path, delegatedId(callId));
  const stepOf = (id: string) =>
    stepIn(own, id) ?? run.map(({ parts }) => stepIn(parts, id)).find(Boolean);
  const begin = (kind: StepPart['kind'], id: string, name: string, input: JsonObject): void => {
    own.push({ type: 'step', id, kind, name, input, status: 'running', output: '', parts: [] });
  };
  const end = (id: string, isDone: boolean, rest: Partial<StepPart>): void => {
    Object.assign(stepOf(id) ?? {}, { status: isDone ? 'done' : 'failed', ...rest });
  };
  const note = (kind: NotePart['kind'], text: string, url?: string): void => {
    top.push({ type: 'note', id: `note ${event.seq ?? top.length}`, kind, text, url });
  };

  switch (event.type) {
    case 'text.delta':
    case 'reasoning.delta':
      live(own, event.type === 'text.delta' ? 'text' : 'reasoning').text += event.text;
      break;
    case 'progress.restated':
      for (const type of ['reasoning', 'text'] as const)
        if (event[type]) live(own, type).text = event[type];
      for (const [callId, output] of Object.entries(event.outputs))
        Object.assign(stepOf(idOf(callId)) ?? {}, { output });
      break;
    case 'model.retrying':
      dropLive(own);
      break;
    case 'reply.finished': {
      dropLive(own);
      const reasoning = event.content
        .map((it) => (it.type === 'reasoning' ? it.text : ''))
        .join('');
      for (const [type, text] of [
        ['reasoning', reasoning],
        ['text', textOf(event.content)],
      ] as const)
        if (text.trim()) own.push({ type, id: `${type} ${own.length}`, text });
      break;
    }
    case 'output.delta': {
      const step = stepOf(idOf(event.callId));
      if (step?.status === 'running')
        step.output = (step.output + event.text).slice(-MAX_LIVE_OUTPUT);
      break;
    }
    case 'tool.started': {
      const isChild = event.name === 'delegate';
      const id = isChild ? childOf(event.callId) : idOf(event.callId);
      // A call that a resume runs again is still one call.
      if (!isRunning(own, id)) begin(isChild ? 'agent' : 'tool', id, event.name, event.input);
      break;
    }
    case 'tool.finished': {
      const { content, isError, display } = event.result;
      const output = textOf(content);
      if (event.name === 'delegate') {
        const id = childOf(event.callId);
        if (isError && stepOf(id)?.status === 'running') end(id, false, { output });
        break;
      }
      // A call that was refused for its arguments never began.
      if (!stepOf(idOf(event.callId))) begin('tool', idOf(event.callId), event.name, {});
      const diff = typeof display?.diff === 'string' ? display.diff : undefined;
      end(idOf(event.callId), !isError, { output, summary: display?.summary, diff });
      break;
    }
    case 'check.started':
    case 'setup.started': {
      const kind = event.type === 'check.started' ? 'check' : 'setup';
      if (!isRunning(own, idOf(event.callId)))
        begin(kind, idOf(event.callId), kind, { command: event.command });
      break;
    }
    case 'check.finished':
      end(idOf(event.callId), event.outcome === 'passed', {
        output: event.output,
        summary: event.outcome.replace('-', ' '),
      });
      break;
    case 'setup.finished':
      end(idOf(event.callId), event.exitCode === 0, {
        output: event.output,
        summary: event.exitCode === null ? 'stopped' : `exit ${event.exitCode}`,
      });
      break;
    case 'step.started': {
      const known = agentAround(run, path);
      if (known?.id === path) Object.assign(known, { name: event.name, status: 'running' });
      else if (!event.isCall) begin('agent', path, event.name, {});
      break;
    }
    case 'step.finished': {
      const agent = agentAround(run, path);
      if (agent?.id !== path) break;
      settle(agent.parts, true);
      if (event.error) agent.status = event.error.code === 'stopped' ? 'stopped' : 'failed';
      else agent.status = 'done';
      agent.output = event.error?.message ?? '';
      break;
    }
    case 'approval.requested':
      top.push({ type: 'approval', id: event.approvalId, request: event.request });
      break;
    case 'approval.answered':
      for (const { parts } of run)
        Object.assign(
          parts.findLast((it) => it.type === 'approval' && it.id === event.approvalId) ?? {},
          { answer: event.answer },
        );
      break;
    case 'status.reported':
      note('status', event.text);
      break;
    case 'warning.raised':
      if (event.text) note('warning', event.text);
      break;
    case 'context.started':
      if (event.messages && path === ROOT_PATH) note('status', 'The conversation was compacted.');
      break;
    case 'branch.pushed':
      note('branch', `Pushed ${event.branch} to ${event.repo}`);
      break;
    case 'pull-request.opened':
      note(
        'pull-request',
        `${event.isNew ? 'Opened' : 'Updated'} the pull request of ${event.repo}`,
        event.url,
      );
      break;
    case 'run.paused':
    case 'run.finished':
      for (const { parts } of run) settle(parts, event.type === 'run.finished');
  }
}

/** The innermost that has that path, or is above it. */
function agentAround(
  holders: readonly { parts: ChatPart[] }[],
  path: string,
): StepPart | undefined {
  for (const { parts } of holders.toReversed()) {
    const agent = parts.findLast(
      (it): it is StepPart => it.type === 'step' && it.kind === 'agent' && isWithin(path, it.id),
    );
    if (agent) return agent.id === path ? agent : (agentAround([agent], path) ?? agent);
  }
  return undefined;
}

function stepIn(parts: readonly ChatPart[], id: string): StepPart | undefined {
  return parts.findLast((it): it is StepPart => it.id === id);
}

function isRunning(parts: readonly ChatPart[], id: string): boolean {
  return stepIn(parts.slice(-RUNNING_REACH), id)?.status === 'running';
}

function isLive(part: ChatPart): part is WordsPart {
  return 'isLive' in part;
}

function live(parts: ChatPart[], type: WordsPart['type']): WordsPart {
  const found = parts
    .slice(-LIVE_REACH)
    .filter(isLive)
    .find((it) => it.type === type);
  const part = found ?? { type, id: `${type} ${parts.length}`, text: '', isLive: true };
  if (!found) parts.push(part);
  return part;
}

function dropLive(parts: ChatPart[]): void {
  for (let n = parts.length - 1; n >= Math.max(0, parts.length - LIVE_REACH); n--)
    if (isLive(parts[n] as ChatPart)) parts.splice(n, 1);
}

/** What was being written does not count. With `isOver`, nothing is running any more. */
function settle(parts: ChatPart[], isOver: boolean): void {
  for (let n = parts.findIndex(isLive); n >= 0; n = parts.findIndex(isLive)) parts.splice(n, 1);
  for (const part of parts) {
    if (part.type !== 'step') continue;
    if (isOver && part.status === 'running') Object.assign(part, { status: 'stopped', output: '' });
    settle(part.parts, isOver);
  }
}
