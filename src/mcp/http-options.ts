// In a file of its own, so that the published types do not import the MCP library's.
export interface HttpOptions {
  /** Any free port by default. */
  port?: number;
  /** `127.0.0.1` by default. An address other than loopback requires a `token`. */
  host?: string;
  /** Clients must send `Authorization: Bearer TOKEN`. */
  token?: string;
}
