type Fields = Record<string, string | number | boolean | undefined>;

/** One entry of the server's log. It never holds a token, a key, or a word of a conversation. */
export type LogEntry = { time: string; level: 'info' | 'error'; message: string } & Fields;

export type Log = (level: LogEntry['level'], message: string, fields?: Fields) => void;

export function createLog(write: (entry: LogEntry) => void): Log {
  return (level, message, fields) =>
    write({ time: new Date().toISOString(), level, message, ...fields });
}
