import { HOST_SERVER, type HostTool } from './define-tool.js';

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

/** An `McpServer` or a `Server` of `@modelcontextprotocol/sdk`. One object serves any number of runs at once. */
export interface McpServerObject {
  /** The library connects it while a process needs it. */
  connect(transport: never): Promise<void>;
}

/** A server object with its settings, as the Agent SDK's `createSdkMcpServer` gives it. */
export interface McpSdkServer {
  /** The kind. */
  readonly type: 'sdk';
  /** Not used: its key in `mcpServers` names it. */
  readonly name?: string;
  /** The server. */
  readonly instance: McpServerObject;
  /** How many milliseconds a call may take, from 1000 up. */
  readonly timeout?: number;
  /** Tools that always need approval, or are always refused. */
  readonly tools?: readonly {
    readonly name: string;
    readonly permission_policy?: 'always_allow' | 'always_ask' | 'always_deny';
  }[];
  /** Lets a run go on without the server, or without a tool of it that the CLI does not take. */
  readonly optional?: boolean;
}

/** MCP servers by name: in another process, or in this one. */
export type McpServers = Readonly<Record<string, McpServer | McpSdkServer | McpServerObject>>;

/** The options that name MCP servers. */
export interface ServerOptions {
  readonly mcpServers?: McpServers | undefined;
  readonly hostTools?: readonly HostTool[] | undefined;
}

const isServerObject = (value: unknown): value is McpServerObject =>
  typeof (value as Partial<McpServerObject> | undefined)?.connect === 'function';

/** The object behind a server that runs in this process. */
export function serverObjectOf(server: unknown): McpServerObject | undefined {
  const { type, instance } = (server ?? {}) as Partial<McpSdkServer>;
  return [server, type === 'sdk' && instance].find(isServerObject);
}

/** All the servers as plain data for the CLI, in which one that runs in this process has the type `sdk`. */
export function serverConfigsOf({ mcpServers = {}, hostTools = [] }: ServerOptions): Record<string, { type?: string }> {
  const configs = Object.entries(mcpServers).map(([name, server]): [string, object] => {
    if (!serverObjectOf(server)) return [name, server];
    const { timeout, tools } = isServerObject(server) ? ({} as McpSdkServer) : (server as McpSdkServer);
    return [name, { type: 'sdk', name, timeout, tools }];
  });
  if (hostTools.length > 0) configs.push([HOST_SERVER, { type: 'sdk', name: HOST_SERVER }]);
  return Object.fromEntries(configs);
}

/** The fields of `initialize` for the servers. To run a deferred call on a resume, the CLI needs an `sdk` one in both. */
export function serverFieldsOf(options: ServerOptions): object {
  const mcpServers = serverConfigsOf(options);
  const inProcess = Object.entries(mcpServers).filter(([, { type }]) => type === 'sdk');
  if (inProcess.length === 0) return { mcpServers };
  return {
    mcpServers,
    sdkMcpServers: inProcess.map(([name]) => name),
    sdkMcpServerConfigs: Object.fromEntries(inProcess),
  };
}

/**
 * The `servers` of the `mcp_set_servers` requests that lead from one set to another, in order. The CLI removes a server
 * that it was started with only if an earlier request has named it, and lists a new server object only under a new name.
 */
export function stepsToServers(from: ServerOptions, mcpServers: McpServers): object[] {
  const stays = ([name, server]: [string, unknown]): boolean =>
    name in mcpServers && serverObjectOf(server) === serverObjectOf(mcpServers[name]);
  const staying = Object.fromEntries(Object.entries(from.mcpServers ?? {}).filter(stays));
  return [from.mcpServers, staying, mcpServers].map((servers) => serverConfigsOf({ ...from, mcpServers: servers }));
}
