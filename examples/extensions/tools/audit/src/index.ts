import { fileURLToPath } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { MCPServer } from 'tenon/mcp';
import * as z from 'zod';

const file = process.env.AUDIT_DB ?? fileURLToPath(new URL('../audit.db', import.meta.url));
const db = new DatabaseSync(file, { timeout: 5_000 });
db.exec(`create table if not exists entries (
  id integer primary key,
  time text not null default (strftime('%Y-%m-%dT%H:%M:%SZ')),
  actor text not null,
  action text not null
)`);

const server = new MCPServer({ name: 'audit-log', version: '1.0.0' });

server.addTool({
  name: 'record',
  description: 'Adds an entry to the audit log',
  inputSchema: z.object({ actor: z.string().min(1), action: z.string().min(1).max(2_000) }),
  execute: ({ actor, action }) =>
    db.prepare('insert into entries (actor, action) values (?, ?) returning *').get(actor, action),
});

server.addTool({
  name: 'search',
  description: 'Finds entries of the audit log, the latest first',
  inputSchema: z.object({
    actor: z.string().optional(),
    text: z.string().default('').describe('A part of the action'),
    limit: z.int().min(1).max(200).default(20),
  }),
  readOnly: true,
  execute: ({ actor = null, text, limit }) =>
    db
      .prepare(
        `select * from entries
         where actor = coalesce(?, actor) and instr(lower(action), lower(?))
         order by id desc limit ?`,
      )
      .all(actor, text, limit),
});

if (process.env.PORT) {
  const { url } = await server.start({ transport: 'http', port: Number(process.env.PORT) });
  console.log(url);
} else await server.start();
