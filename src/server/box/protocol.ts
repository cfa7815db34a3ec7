// What the server and the program in a thread's jail say to each other, a line of JSON at a time.
import type { Readable, Writable } from 'node:stream';
import * as z from 'zod';
import { type ProjectRequest, relayReport } from '../../api/relay.js';
import type { ApprovalAnswer } from '../../core/approval.js';
import type { EarlierChanges } from '../../project/checks/earlier-changes.js';
import type { CheckpointRequest } from '../../workspace/snapshots/checkpoint.js';
import type { Rules } from '../personal.js';

export const MAX_LINE = 64_000_000;

/** The project's folder, Tenon's own, and the folders of objects that the working copies read. */
export type SnapshotPlaces = { cwd: string; home: string; borrowed: string[] };

export type BoxRequest =
  | ProjectRequest
  /** Comes first. These are the variables of every command. */
  | { method: 'configure'; threadId: string; env: Record<string, string> }
  | {
      method: 'open';
      cwd: string;
      folders: string[];
      home: string;
      rules?: Rules;
      /** The names of the variables that are secrets. */
      secrets: string[];
      changedEarlier: EarlierChanges;
    }
  /** Gives nothing if nothing has changed. */
  | ({ method: 'checkpoint'; places: SnapshotPlaces; folder: string } & CheckpointRequest)
  | { method: 'restore'; places: SnapshotPlaces; folder: string; manifest: string }
  | { method: 'exec'; argv: string[]; cwd: string; env?: Record<string, string>; input?: string }
  /** Streams its output, and gives its exit code when its shell ends. What it leaves running lives on. */
  | { method: 'shell'; command: string; cwd: string };

export type ToBox =
  | { id: string; request: BoxRequest }
  | { id: string; cancel: true }
  | { id: string; question: number; answer: ApprovalAnswer };

export interface BoxProcess {
  toProgram: Writable;
  fromProgram: Readable;
  /** Gives its last words. */
  gone: Promise<string>;
  stop(): void;
  publishPorts?(): Promise<Map<number, number>>;
}

/** The agent's commands can take that program over, so nothing that it says is trusted. */
export const fromBox = z.object({ id: z.string(), report: relayReport });

export const execResult = z.object({
  code: z.number().nullable(),
  stdout: z.string(),
  stderr: z.string(),
  truncated: z.boolean(),
});

export type ExecResult = z.infer<typeof execResult>;

const objectId = z.string().regex(/^[\da-f]{40}$/);

export const checkpointReply = z.object({
  packId: z.string().max(100),
  tree: objectId,
  staged: objectId,
  head: objectId,
  manifest: objectId,
  missing: z.array(z.string().max(5_000)).max(10),
});

export type CheckpointReply = z.infer<typeof checkpointReply> | undefined;
