/** Without a URL, a server is one process on SQLite. */
export function databaseUrl(): string | undefined {
  return process.env.TENON_DATABASE_URL?.trim() || undefined;
}
