import { query } from '@anthropic-ai/claude-agent-sdk';

export function connect({ binary, model, cwd }) {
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
