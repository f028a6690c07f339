import { createSdkMcpServer, tool } from '@anthropic-ai/claude-agent-sdk';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { defineTool } from 'rxclaude';
import { build, fakeClaude, type ModelRequest } from 'rxclaude/testing';
import { expect, expectTypeOf, test } from 'vitest';
import * as z from 'zod';
import { all, realClaude } from '../support/client.js';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const text = (words: string) => ({ content: [{ type: 'text' as const, text: words }] });
const calling = (...calls: [name: string, input?: object][]) => ({
  tools: calls.map(([name, input = {}]) => ({ name: `mcp__${name}`, input })),
});

/** Each caller waits until `count` have come. */
function meeting(count: number) {
  const waiting: (() => void)[] = [];
  return () => new Promise<void>((go) => waiting.push(go) >= count && waiting.forEach((each) => each()));
}

function serverWith(name: string, handler: (extra: { signal: AbortSignal }) => Promise<ReturnType<typeof text>>) {
  const server = new McpServer({ name: 'any', version: '1' });
  server.registerTool(name, {}, handler);
  return server;
}

test("one of the official SDK's servers serves runs side by side, and each gets its own reply", async () => {
  const meet = meeting(2);
  const echo = tool('echo', 'Echoes', { word: z.string() }, async ({ word }) => meet().then(() => text(word)));
  const words = createSdkMcpServer({ name: 'other', tools: [echo], alwaysLoad: true });
  const script = ({ prompt, toolResults: [result] }: ModelRequest) =>
    result?.text.split('\n')[0] ?? calling(['words__echo', { word: prompt }]);
  const { claude } = await realClaude(script, { mcpServers: { words }, allowedTools: ['mcp__words'] });

  const answers = await Promise.all([claude.ask('one'), claude.ask('two')]);

  expect(answers.map((answer) => answer.text)).toEqual(['one', 'two']);
  await claude.close();
  expect(words.instance.isConnected()).toBe(false);
});

test('stopping one run cancels its own call to a shared server, and no other', async () => {
  const calls: { signal: AbortSignal; finish: () => void }[] = [];
  const slow = serverWith(
    'wait',
    ({ signal }) => new Promise((go) => calls.push({ signal, finish: () => go(text('Over')) })),
  );
  const { claude } = await realClaude(({ step }) => (step ? 'Done.' : calling(['slow__wait'])), {
    mcpServers: { slow },
    allowedTools: ['mcp__slow'],
    tools: [],
  });
  const stopped = claude.query('Wait').subscribe();
  await expect.poll(() => calls).toHaveLength(1);
  const other = claude.ask('Wait');
  await expect.poll(() => calls).toHaveLength(2);

  stopped.unsubscribe();

  await expect.poll(() => calls.map(({ signal }) => signal.aborted)).toEqual([true, false]);
  calls[1]?.finish();
  expect((await other).toolCalls).toMatchObject([{ output: 'Over' }]);
});

test("a server's tool needs approval, obeys the server's policy, and can start a run that does not queue", async () => {
  const asked: string[] = [];
  const instance = serverWith('nested', async () => text((await claude.ask('Inner')).text));
  instance.registerTool('banned', {}, () => text('Ran'));
  const script = [calling(['s__nested'], ['s__banned']), 'From within.', 'Done.'];
  const { claude } = await realClaude(script, { maxProcesses: 1, tools: [] });

  const { toolCalls } = await claude.ask('Go', {
    mcpServers: { s: { type: 'sdk', instance, tools: [{ name: 'banned', permission_policy: 'always_deny' }] } },
    onPermission({ toolName }) {
      asked.push(toolName);
      return { behavior: 'allow' };
    },
  });

  expect(asked).toEqual(['mcp__s__nested']);
  expect(toolCalls.find(({ name }) => name.endsWith('nested'))).toMatchObject({ output: 'From within.' });
  expect(toolCalls.find(({ name }) => name.endsWith('banned'))).toMatchObject({ isError: true });
});

test('a session follows setMcpServers, and a tool that a server adds later', async () => {
  const [first, second, kept] = ['a', 'b', 'c'].map((name) => serverWith(name, async () => text(name)));
  const own = defineTool({ name: 'own', description: 'Stays', input: z.object({}), run: () => 'own' });
  let closes = 0;
  kept!.server.onclose = () => closes++;
  const { claude, model } = await realClaude(({ prompt, toolResults }) =>
    prompt === 'Call' && !toolResults[0] ? calling(['s__b'], ['kept__c'], ['host__own']) : 'Done.',
  );
  const options = { tools: [], hostTools: [own], allowedTools: ['mcp__s', 'mcp__kept'], id: crypto.randomUUID() };
  const session = claude.session({ ...options, mcpServers: { s: first!, kept: kept! } });
  expect(claude.session({ ...options, mcpServers: { s: first!, kept: kept! } })).toBe(session);
  async function offered() {
    await all(session.send('Hi'));
    return model.requests.at(-1)?.tools.toSorted();
  }
  expect(await offered()).toEqual(['mcp__host__own', 'mcp__kept__c', 'mcp__s__a']);

  await session.setMcpServers({ s: second!, kept: kept! });

  await all(session.send('Call'));
  expect(model.requests.at(-1)?.toolResults.map(({ text }) => text.split('\n')[0])).toEqual(['b', 'c', 'own']);
  expect([first!.isConnected(), closes]).toEqual([false, 0]);
  kept!.registerTool('d', {}, () => text('d'));
  await expect.poll(offered).toContain('mcp__kept__d');
  await session.setMcpServers({});
  await all(session.send('Hi'));
  expect(await session.mcpStatus()).toEqual([{ name: 'host', status: 'connected' }]);
});

test('a tool that the CLI drops, or a server that is in use elsewhere, fails before any request', async () => {
  const odd = new Server({ name: 'odd', version: '1' }, { capabilities: { tools: {} } });
  odd.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
    params?.cursor
      ? { tools: [{ name: 'find', inputSchema: { type: 'object', properties: { $filter: {} } } }] }
      : { tools: [{ name: 'fine', inputSchema: { type: 'object' } }], nextCursor: 'more' },
  );
  const taken = serverWith('a', async () => text('a'));
  await taken.connect(new InMemoryTransport());
  const { claude, model } = await realClaude(['Done.'], { tools: [] });

  await expect(claude.ask('Go', { mcpServers: { odd } })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('dropped the tool "find" of the MCP server "odd"'),
  });
  await expect(claude.ask('Go', { mcpServers: { taken } })).rejects.toThrow(/"taken".*Already connected/);
  expect(model.requests).toEqual([]);

  const bare = new McpServer({ name: 'no tools', version: '1' });
  const session = claude.session({ mcpServers: { bare, odd: { type: 'sdk', instance: odd, optional: true } } });
  await all(session.send('Go'));
  expect(model.requests[0]?.tools).toEqual(['mcp__odd__fine']);
  await expect(session.setMcpServers({ other: odd })).rejects.toThrow(/dropped the tool "find"/);
  expect((await session.mcpStatus()).map(({ name }) => name).sort()).toEqual(['bare', 'odd']);
});

test('readOnly host tools run side by side, and large results and images reach the model whole', async () => {
  const meet = meeting(3);
  const input = z.object({});
  const long = `${'word '.repeat(30_000)}end`;
  const read = defineTool({
    name: 'read',
    description: 'Reads',
    input,
    readOnly: true,
    run: () => meet().then(() => long),
  });
  const image = { content: [{ type: 'image', data: PNG, mimeType: 'image/png' }] };
  const look = defineTool({ name: 'look', description: 'Looks', input, run: () => image });
  const script = [calling(['host__read'], ['host__read'], ['host__read']), calling(['host__look']), 'Done.'];
  const { claude, model } = await realClaude(script, { hostTools: [read, look] });

  await claude.ask('Go', { sealed: true });

  expectTypeOf(read.toolName).toEqualTypeOf<'mcp__host__read'>();
  expect(model.requests[1]?.toolResults.map(({ text }) => text.startsWith(long))).toEqual([true, true, true]);
  expect(JSON.stringify(model.requests[2]?.body.messages)).toContain(`"data":"${PNG}"`);
});

test("a host tool's data is not taken for an MCP result", async () => {
  const data = [
    { id: 7, content: [{ type: 'paragraph' }] },
    { cursor: 'x', content: [] },
    { content: [{ type: 'paragraph' }] },
    { title: 'Page', content: [{ type: 'text', text: 'Hi' }] },
    { content: [{ type: 'text', text: 'Hi', marks: ['bold'] }] },
    { content: [{ type: 'image', src: 'a.png' }] },
  ];
  const values = [...data, { ...text('No'), isError: true }];
  const get = defineTool({
    name: 'get',
    description: 'Gets',
    input: z.object({ n: z.int() }),
    run: ({ n }) => values[n],
  });
  const calls = values.map((_, n): [string, object] => ['host__get', { n }]);
  const { claude } = await realClaude([calling(...calls), 'Done.'], { hostTools: [get] });

  const { toolCalls } = await claude.ask('Go');

  expect(toolCalls.map(({ output }) => output)).toEqual([...data.map((value) => JSON.stringify(value)), 'No']);
  expect(toolCalls.at(-1)?.isError).toBe(true);
});

test('the fake calls an in-process server too, and a terminal refuses one', async () => {
  const mcpServers = { s: serverWith('a', async () => text('From the server')) };
  const claude = fakeClaude([build.toolUse('mcp__s__a', {})], { mcpServers });

  expect((await claude.ask('Go')).toolCalls).toMatchObject([{ output: 'From the server' }]);
  const real = await realClaude([], { mcpServers });
  await expect(real.claude.interactive()).rejects.toThrow(/"mcpServers" cannot work/);
});
