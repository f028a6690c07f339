/** An MCP server that the CLI starts as a process. */
export interface McpStdioServer {
  /** The default kind. */
  readonly type?: 'stdio';
  /** The program. */
  readonly command: string;
  /** Its arguments. */
  readonly args?: readonly string[];
  /** Its variables. The CLI expands `${NAME:-default}`. */
  readonly env?: Readonly<Record<string, string>>;
  /** Lets a run go on without it when it does not connect. Default `false`. */
  readonly optional?: boolean;
}

/** An MCP server that the CLI connects to. */
export interface McpRemoteServer {
  /** The transport. */
  readonly type: 'http' | 'sse' | 'ws';
  /** Its address. */
  readonly url: string;
  /** Sent with each request. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Lets a run go on without it when it does not connect. Default `false`. */
  readonly optional?: boolean;
}

/** How to reach an MCP server. */
export type McpServer = McpStdioServer | McpRemoteServer;

/** The CLI skips a malformed server, such as a `url` with no `type`, and runs without it. */
export function isMcpServer(value: unknown): value is McpServer {
  const { type = 'stdio', command, url } = (value ?? {}) as Record<string, unknown>;
  if (type === 'stdio') return typeof command === 'string' && command !== '';
  return ['http', 'sse', 'ws'].includes(type as string) && typeof url === 'string' && url !== '';
}
