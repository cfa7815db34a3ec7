// The values of the API that concern repositories, environments and hosted threads.

import * as z from 'zod';
import { FORGES } from './forge-names.js';
import { name } from './schemas.js';

/** A shorter secret would be masked all over ordinary text. */
const MIN_SECRET = 8;

/** A name that is also used for a folder. */
export const slug = z
  .string()
  .regex(
    /^\w[\w.-]{0,99}$/,
    'must be up to 100 of a-z, A-Z, 0-9, _, . and -, and not begin with . or -',
  );

/** Stricter than git, so that it can never be taken for an option, a range or a pattern. */
export const branch = z
  .string()
  .max(200)
  .regex(
    /^(?!.*(\.\.|\/\/|\/\.|\.lock(\/|$)|[./]$))[\p{L}\p{N}_][\p{L}\p{M}\p{N}_./+#=,@-]*$/u,
    'is not the name of a branch',
  );

const forge = z.enum(FORGES);

export const newRepo = z.strictObject({
  name: slug,
  url: z.string().trim().min(1).max(2_000),
  forge: forge.optional().describe('By default it is found out. gitea stands for Forgejo too'),
  token: z
    .string()
    .trim()
    .regex(/^[!-~]*$/, 'has a character that no token has')
    .max(4_000)
    .optional()
    .describe('Left out, the stored one stays'),
});

export type NewRepo = z.infer<typeof newRepo>;

export const repo = z.object({
  name: slug,
  url: z.string(),
  forge: forge.optional(),
  hasToken: z.boolean(),
});

const variableName = z.string().regex(/^[A-Za-z_]\w{0,199}$/, 'is not the name of a variable');
const command = z.string().trim().min(1).max(100_000);
const commands = z.union(
  [command.transform((it) => [it]), z.array(command).max(100)],
  'must be a list of commands. Put quotes around one that has ": " in it',
);
const scalar = z
  .union(
    [
      z
        .string()
        .max(32_000)
        .regex(/^[^\0]*$/),
      z.number(),
      z.boolean(),
    ],
    'needs a value',
  )
  .transform(String)
  .pipe(z.string());

const service = z.strictObject({
  name: name.optional(),
  command,
  ready: scalar.describe(
    'A command that succeeds once it is up, or its port, or an http:// address of it',
  ),
});

const settings = {
  name: slug,
  repos: z
    .union(
      [slug.transform((it) => [it]), z.array(slug).min(1).max(20)],
      'must name from 1 to 20 repositories',
    )
    .pipe(z.array(z.string())),
  setup: commands.pipe(z.array(z.string())).default([]),
  services: z.array(service).max(20).default([]),
  variables: z.record(variableName, scalar).default({}),
  hosts: z.array(z.string().trim().toLowerCase()).max(200).default([]),
};

export const newEnvironment = z.strictObject({
  ...settings,
  secrets: z
    .record(
      variableName,
      z
        .string('must be text: put it in quotes')
        .max(32_000)
        .refine(
          (it) => it.trim().length >= MIN_SECRET,
          `must have ${MIN_SECRET} characters or more, or else go under variables`,
        )
        .nullable(),
    )
    .default({})
    .describe('null keeps the stored value'),
});

export type NewEnvironment = z.infer<typeof newEnvironment>;

export const environment = z.object({
  ...settings,
  secrets: z.array(z.string()).describe('Their names'),
});

export const repoDiff = z.object({
  repo: z.string(),
  branch: z.string(),
  base: z.string(),
  baseCommit: z.string(),
  commits: z.array(z.object({ id: z.string(), author: z.string(), subject: z.string() })),
  files: z.array(
    z.object({ path: z.string(), added: z.int(), removed: z.int(), isBinary: z.boolean() }),
  ),
  patch: z.string(),
  isCut: z.boolean().describe('The patch is too long to be whole'),
  pullRequest: z.string().optional(),
});

export type RepoDiff = z.infer<typeof repoDiff>;

export const pullRequestText = z
  .strictObject({
    title: z.string().trim().min(1).max(250),
    body: z.string().max(50_000),
    draft: z.boolean(),
  })
  .partial();

export type PullRequestText = z.infer<typeof pullRequestText>;

export const pullRequest = z.object({
  repo: z.string(),
  branch: z.string(),
  url: z.string().optional().describe('Absent for a plain git remote, which only has the branch'),
  isNew: z.boolean(),
});

export type PullRequest = z.infer<typeof pullRequest>;
