// How a server reaches the project on a user's machine. Neither side trusts the other, so each checks what it gets.
import * as z from 'zod';
import type { ApprovalRequest } from '../core/approval.js';
import type { CheckPlan } from '../core/checks.js';
import type { Definitions } from '../core/definitions.js';
import { findingsSchema } from '../core/findings-schema.js';
import { EFFORTS } from '../core/model.js';
import type { ProjectDescription, ProjectResult, ServerTools } from '../core/project.js';
import { answer, content, id, jsonObject, profile, skill, standingFor } from './schemas.js';

/** Each entry of a list costs the server a step of its own. */
const MOST = { texts: 1_000, agents: 300, tools: 2_000 };

const texts = z.array(z.string()).max(MOST.texts);
const memo = z.record(z.string(), z.string());
const agent = z.string().optional();

/** One call of a method of `Project`. There is none for undo, which only the user can ask for. */
const projectRequest = z.discriminatedUnion('method', [
  z.object({ method: z.literal('describe'), memo, agent }),
  z.object({ method: z.literal('definitions') }),
  z.object({ method: z.literal('toolsSince'), version: z.number() }),
  z.object({ method: z.literal('notices'), about: z.enum(['all', 'ended']), agent }),
  z.object({ method: z.literal('whenJobEnds'), agent: z.string() }),
  z.object({ method: z.literal('release'), agent: z.string() }),
  z.object({
    method: z.literal('checks'),
    runIds: z.array(id),
    needsFingerprint: z.boolean().optional(),
  }),
  z.object({
    method: z.literal('call'),
    call: z.object({
      id: z.string(),
      runId: id,
      agent,
      name: z.string(),
      input: jsonObject,
      readOnly: z.boolean(),
      isCheck: z.boolean().optional(),
      isFromCode: z.boolean().optional(),
    }),
    mayHaveRun: z
      .boolean()
      .describe('Another client may have run it, so this one must not begin it'),
  }),
]);

export type ProjectRequest = z.infer<typeof projectRequest>;

/** From the server. A request comes again on each connection until its result is in. */
export const relayEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('request.made'), id, request: projectRequest }),
  z.object({ type: z.literal('request.cancelled'), id }),
  z.object({ type: z.literal('question.answered'), id, question: z.int(), answer }),
  z
    .object({ type: z.literal('requests.listed'), ids: z.array(id), openRunId: id.optional() })
    .describe('Any other is no longer wanted, unless it is a call of the run that is still open'),
]);

export type RelayEvent = z.infer<typeof relayEvent>;

const approvalRequest = standingFor<ApprovalRequest>(
  z.object({
    action: z.string(),
    subject: z.string(),
    reason: z.string(),
    detail: z.string().optional(),
    allowedBy: z.string().optional(),
    always: z
      .object({ allow: texts, hosts: texts, dirs: texts, isForAllProjects: z.boolean() })
      .partial()
      .optional(),
    isUnderWay: z.boolean().optional(),
  }),
);

/** From the client, about one request. */
export const relayReport = z.discriminatedUnion('type', [
  z.object({ type: z.literal('result'), value: z.unknown().optional() }),
  z.object({ type: z.literal('failure'), message: z.string() }),
  z.object({ type: z.enum(['output', 'warning']), text: z.string() }),
  z.object({ type: z.literal('question'), question: z.int(), request: approvalRequest }),
]);

export type RelayReport = z.infer<typeof relayReport>;

const instructions = z
  .array(z.object({ path: z.string(), text: z.string(), appliesTo: z.string().optional() }))
  .max(MOST.texts);

const tools = z
  .array(
    z.object({
      name: z.string(),
      description: z.string(),
      inputSchema: jsonObject,
      readOnly: z.boolean(),
      server: z.string().optional(),
      fullName: z.string().optional(),
    }),
  )
  .max(MOST.tools);

const markdownAgent = z.object({
  profile,
  instructions: z.string(),
  models: texts,
  tools: z.object({ only: texts, except: texts }).partial(),
  skills: texts,
  maxSteps: z.int().positive().optional(),
  effort: z.enum(EFFORTS).optional(),
  isReadOnly: z.boolean(),
  isManual: z.boolean(),
  isTrusted: z.boolean(),
  notes: texts,
});

const check = z.object({
  command: z.string(),
  folder: z.string(),
  cwd: z.string(),
  timeoutSeconds: z.number(),
  unsandboxed: z.boolean(),
  isNamed: z.boolean().optional(),
  passed: findingsSchema.optional(),
});

/** The value of each method's result. */
export const RESULTS = {
  describe: standingFor<ProjectDescription>(
    z.object({
      root: z.string(),
      cwd: z.string(),
      dirs: texts.optional(),
      platform: z.string(),
      git: z.object({ branch: z.string().optional() }).optional(),
      stacks: z.array(
        z.object({ manifest: z.string(), summary: z.string(), testCommand: z.string().optional() }),
      ),
      entries: texts,
      instructions,
      tools,
      toolsVersion: z.number().optional(),
      skills: z.array(skill).optional(),
      isReadOnly: z.boolean().optional(),
      warnings: texts,
    }),
  ),
  // A server runs nobody's code.
  definitions: standingFor<Definitions>(
    z.object({
      markdownAgents: z.array(markdownAgent).max(MOST.agents),
      codeAgents: z.tuple([]),
      actions: z.tuple([]),
      skills: z.array(skill),
      problems: texts,
    }),
  ),
  toolsSince: standingFor<ServerTools | undefined>(
    z.object({ version: z.number(), tools, warnings: texts }).optional(),
  ),
  notices: texts,
  whenJobEnds: z.boolean(),
  release: z.undefined(),
  checks: standingFor<CheckPlan>(
    z.object({
      checks: z.array(check),
      reason: z.string().optional(),
      fingerprint: z.string().optional(),
      changedTests: texts,
      changedCommands: texts,
      uncovered: texts.optional(),
      hasRunCommands: z.boolean().optional(),
    }),
  ),
  call: standingFor<ProjectResult>(
    z.object({
      content,
      isError: z.boolean().optional(),
      isWait: z.boolean().optional(),
      display: z.looseObject({ summary: z.string().optional() }).optional(),
      memo: memo.optional(),
      instructions: instructions.optional(),
      warnings: texts.optional(),
      data: z.unknown().optional(),
    }),
  ),
} satisfies Record<ProjectRequest['method'], z.ZodType>;
