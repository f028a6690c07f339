import type { ClaudeEvent, InitEvent } from '../index.js';
import { excerpt } from './terminal.js';

/** The CLI goes on without such a server, and says so only here. */
const missingServers = ({ mcp_servers, mcp_server_errors = [] }: InitEvent): string[] => [
  ...mcp_server_errors.map(({ name, message }) => `MCP server "${name}": ${message}`),
  ...mcp_servers.flatMap(({ name, status }) => (status === 'failed' ? `MCP server "${name}" failed to start.` : [])),
];

/** What a person who waits would like to know of an event. */
export function progressOf(event: ClaudeEvent, isDetailed: boolean): string[] {
  if (event.type === 'retry') return [`Retry ${event.attempt} after ${event.code}, in ${event.delayMs} ms.`];
  if (event.type === 'system' && event.subtype === 'init') return missingServers(event);
  if (event.type !== 'assistant' || !isDetailed) return [];
  return event.message.content.flatMap((block) =>
    block.type === 'tool_use' ? `> ${block.name} ${excerpt(JSON.stringify(block.input), 100)}` : [],
  );
}
