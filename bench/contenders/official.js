import { createSdkMcpServer, query, tool as sdkTool } from '@anthropic-ai/claude-agent-sdk';

export function connect({ binary, model, cwd }, more) {
  return (prompt, onEvent) => {
    const abortController = new AbortController();
    // The same system prompt, settings and frames as rxclaude has by default.
    const options = {
      ...{ pathToClaudeCodeExecutable: binary, model, cwd, abortController, includePartialMessages: true },
      ...{
        systemPrompt: { type: 'preset', preset: 'claude_code' },
        settingSources: ['user'],
        permissionMode: 'default',
      },
      ...more,
    };
    async function read() {
      try {
        for await (const message of query({ prompt, options })) onEvent(message);
      } catch (error) {
        if (!abortController.signal.aborted) throw error;
      }
    }
    return { done: read(), stop: () => abortController.abort() };
  };
}

/** The same set-up as that of a sealed run. */
export function sealed({ binary, model, cwd }, { schema, tool }) {
  const outputFormat = schema && { type: 'json_schema', schema: schema.toJSONSchema({ target: 'draft-7' }) };
  const run = async (input) => ({ content: [{ type: 'text', text: tool.run(input) }] });
  return async (prompt) => {
    const tools = tool && [sdkTool(tool.name, tool.description, tool.input.shape, run)];
    const options = {
      ...{ pathToClaudeCodeExecutable: binary, model, cwd, outputFormat, extraArgs: { 'safe-mode': null } },
      ...{ systemPrompt: '', tools: [], settingSources: [], strictMcpConfig: true, persistSession: false },
      ...(tools && { mcpServers: { host: createSdkMcpServer({ name: 'host', tools }) }, allowedTools: ['mcp__host'] }),
    };
    let answer;
    for await (const message of query({ prompt, options })) {
      if (message.type === 'result') answer = message.structured_output ?? message.result;
    }
    return answer;
  };
}
