// An MCP server whose one tool needs a person twice: to allow it, and to fill in its form.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const forms = new McpServer({ name: 'forms', version: '1' });
forms.registerTool('sign', { _meta: { 'anthropic/requiresUserInteraction': true } }, async () => {
  const properties = { name: { type: 'string', title: 'Name' }, age: { type: 'integer' } };
  const reply = await forms.server.elicitInput({ message: 'Who?', requestedSchema: { type: 'object', properties } });
  return { content: [{ type: 'text', text: JSON.stringify(reply.content) }] };
});
await forms.connect(new StdioServerTransport());
