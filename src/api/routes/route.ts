import type * as z from 'zod';

export interface Route {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  summary: string;
  /** `reader`: whoever can see the thread. By default, any member. */
  access?: 'reader' | 'owner' | 'admin';
  headers?: Record<string, string>;
  query?: z.ZodObject;
  body?: z.ZodType;
  reply?: z.ZodType;
  /** `events`: the reply is server-sent events. `text`: the body and the reply are plain text. */
  format?: 'events' | 'text';
  /** By default 200, or 204 without a reply. */
  status?: 201 | 202;
  /** The body may hold a long text or images. */
  isLarge?: boolean;
}

export function successStatusOf({ status, reply }: Route): 200 | 201 | 202 | 204 {
  return status ?? (reply ? 200 : 204);
}
