import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { isMcpServer, type McpServer } from '../options/mcp-server.js';

/** A set of MCP servers. It never changes: `add` gives a new one. */
export interface McpConfig {
  /** The servers by name, for the option of the same name. */
  readonly mcpServers: Readonly<Record<string, McpServer>>;
  /** With one more server, or another under a name that is taken. */
  add(name: string, server: McpServer): McpConfig;
  /** Replaces a file, atomically, with one for `mcpConfig` or `.mcp.json` that only its owner can read. */
  save(path: string): Promise<void>;
}

export function checkServer(name: string, server: unknown): void {
  if (name && isMcpServer(server)) return;
  throw invalidOptions(
    `The MCP server "${name}" needs a name, and { command } or { type: "http", "sse" or "ws", url }.`,
  );
}

/**
 * Builds an MCP config, and refuses a server that the CLI would skip in silence.
 *
 * @example
 * await mcpConfig().add('docs', { type: 'http', url: 'https://example.com/mcp' }).save('.mcp.json');
 */
export function mcpConfig(mcpServers: Readonly<Record<string, McpServer>> = {}): McpConfig {
  for (const [name, server] of Object.entries(mcpServers)) checkServer(name, server);
  return {
    mcpServers,
    add: (name, server) => mcpConfig({ ...mcpServers, [name]: server }),
    async save(path) {
      const { default: writeFileAtomic } = await import('write-file-atomic');
      try {
        await mkdir(dirname(path), { recursive: true });
        await writeFileAtomic(path, `${JSON.stringify({ mcpServers }, null, 2)}\n`, { mode: 0o600 });
      } catch (cause) {
        throw invalidOptions(`Cannot save the MCP config to ${path}: ${messageOf(cause)}`);
      }
    },
  };
}
