import { readdirSync } from 'node:fs';
import {
  createSdkMcpServer,
  getSessionMessages,
  InMemorySessionStore,
  listSessions,
  tool,
} from '@anthropic-ai/claude-agent-sdk';
import type * as Official from '@anthropic-ai/claude-agent-sdk';
import { iterate, type QueryOptions } from 'rxclaude';
import { expect, expectTypeOf, test } from 'vitest';
import * as z from 'zod';
import { bash, realClaude } from './support/client.js';

// A program for the official SDK, with that SDK's own types throughout.

const audit: string[] = [];

const orders = createSdkMcpServer({
  name: 'orders',
  version: '1.0.0',
  tools: [
    tool('status', 'The status of an order', { id: z.string() }, async ({ id }) => ({
      content: [{ type: 'text', text: `${id} has shipped` }],
    })),
  ],
});

const protectEnv: Official.HookCallback = async (input) => {
  const { hook_event_name, tool_input } = input as Official.PreToolUseHookInput;
  if (!JSON.stringify(tool_input).includes('.env')) return {};
  return {
    hookSpecificOutput: {
      hookEventName: hook_event_name,
      permissionDecision: 'deny',
      permissionDecisionReason: 'Not that file',
    },
  };
};

const log: Official.HookCallback = async (input, toolUseId, { signal }) => {
  if (input.hook_event_name === 'PostToolUse' && toolUseId && !signal.aborted) audit.push(input.tool_name);
  return { async: true };
};

const hooks: Partial<Record<Official.HookEvent, Official.HookCallbackMatcher[]>> = {
  PreToolUse: [{ matcher: 'Bash|Write', hooks: [protectEnv], timeout: 30 }],
  PostToolUse: [{ hooks: [log] }],
  StopFailure: [{ hooks: [log] }],
};

const agents: Record<string, Official.AgentDefinition> = {
  reviewer: { description: 'Reviews changes', prompt: 'Be strict.', tools: ['Read'], model: 'haiku' },
};

async function canUseTool(toolName: string, input: Record<string, unknown>): Promise<Official.PermissionResult> {
  if (toolName === 'Bash' && String(input.command).startsWith('touch'))
    return { behavior: 'allow', updatedInput: input };
  return { behavior: 'deny', message: 'Not allowed' };
}

const sessionStore: Official.SessionStore = new InMemorySessionStore();

const options = {
  maxTurns: 10,
  permissionMode: 'default',
  allowedTools: ['mcp__orders__status'],
  mcpServers: { orders },
  hooks,
  agents,
  sessionStore,
} satisfies Official.Options;

test('a program for the official SDK runs with only the documented renames', async () => {
  const status = { tools: [{ name: 'mcp__orders__status', input: { id: 'A1' } }] };
  const { claude, model, cwd } = await realClaude([status, bash('touch .env'), bash('touch a'), bash('rm a'), 'Done.']);
  let answer: string | undefined;

  const run$ = claude.query('Go', { ...options, onPermission: ({ toolName, input }) => canUseTool(toolName, input) });
  for await (const message of iterate(run$)) {
    if (message.type === 'result' && message.subtype === 'success') answer = message.result;
  }

  expect([answer, audit, readdirSync(cwd)]).toEqual(['Done.', ['mcp__orders__status', 'Bash'], ['a']]);
  expect(model.requests[1]?.toolResults[0]?.text).toContain('A1 has shipped');
  expect(JSON.stringify(model.requests[0]?.body)).toContain('Reviews changes');
  const [stored] = await listSessions({ dir: cwd, sessionStore });
  const messages = await getSessionMessages(stored!.sessionId, { dir: cwd, sessionStore });
  expect(JSON.stringify(messages.at(-1))).toContain('Done.');
});

type Shared = keyof Official.Options & keyof QueryOptions;

/** The options of one name whose official type is not taken as it is. */
type Different = { [Key in Shared]: Official.Options[Key] extends QueryOptions[Key] ? never : Key }[Shared];

expectTypeOf<Different>().toEqualTypeOf<'systemPrompt' | 'tools'>();
