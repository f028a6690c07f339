// rxclaude/otel with the real OpenTelemetry SDK, on the real CLI.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SpanStatusCode } from '@opentelemetry/api';
import { concat, firstValueFrom, lastValueFrom, NEVER, of } from 'rxjs';
import { allow, createClaude, defineTool, ofType, result } from 'rxclaude';
import { withTracing } from 'rxclaude/otel';
import { build, fakeClaude } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { MODEL } from '../support/cli.js';
import { all, bash, clisIn, outcomeOf, realClaude, subagent } from '../support/client.js';
import { pendingIn, stateWhen, successorOf, turnsOver, until } from '../turns/support.js';
import { cliReceiver, inSpan, paths, spans, turnIds } from './tracing.js';

const attributesOf = (name: string) => spans(name).map(({ attributes }) => attributes);
const TRACEPARENT = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;

test.for([false, true])(
  "a run, its requests, its calls and a subagent's (in the background: %s) are under the caller's span",
  async (inBackground) => {
    const { claude, model } = await realClaude(
      ({ prompts, step }) =>
        (prompts[0] === 'secret inner' ? [bash('echo secret; false')] : [subagent('secret inner', inBackground)])[
          step
        ] ?? 'A secret.',
      { allowedTools: ['Bash'] },
    );

    const { costUsd, sessionId } = await inSpan('request', () => withTracing(claude).ask('The secret task'));

    const requests = model.requests.length;
    expect(paths()).toEqual([
      'request',
      'request > invoke_agent',
      ...Array(requests - 2).fill('request > invoke_agent > chat'),
      'request > invoke_agent > execute_tool Agent',
      'request > invoke_agent > execute_tool Agent > chat',
      'request > invoke_agent > execute_tool Agent > chat',
      'request > invoke_agent > execute_tool Agent > execute_tool Bash',
    ]);
    expect(attributesOf('invoke_agent')).toMatchObject([
      {
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.provider.name': 'anthropic',
        'gen_ai.request.model': MODEL,
        'gen_ai.conversation.id': sessionId,
        'gen_ai.usage.input_tokens': 500 * requests,
        'gen_ai.usage.output_tokens': 100 * requests,
        'rxclaude.cost_usd': costUsd,
        'rxclaude.status': 'completed',
      },
    ]);
    expect(attributesOf('chat')[0]).toMatchObject({
      'gen_ai.response.model': MODEL,
      'gen_ai.response.finish_reasons': ['tool_use'],
      'gen_ai.usage.input_tokens': 500,
      'gen_ai.usage.output_tokens': 100,
    });
    expect(attributesOf('execute_tool')).toMatchObject([
      { 'gen_ai.tool.name': 'Bash', 'error.type': 'tool_error', 'rxclaude.permission.by': 'rule' },
      { 'gen_ai.tool.name': 'Agent', 'gen_ai.agent.name': 'general-purpose' },
    ]);
    expect(JSON.stringify(spans().map(({ attributes, events, status }) => [attributes, events, status]))).not.toContain(
      'secret',
    );
  },
);

test("host tools, servers, hooks and policies work in their call's span, and subscribers in the caller's", async () => {
  const work = (name: string) => inSpan(name, () => new Promise<string>((resolve) => setImmediate(resolve, name)));
  const tools = ['a', 'b'].map((name) =>
    defineTool({ name, description: name, input: z.object({}), readOnly: true, run: () => work(`in ${name}`) }),
  );
  const server = new McpServer({ name: 's', version: '1' });
  server.registerTool('c', {}, async () => ({ content: [{ type: 'text', text: await work('in c') }] }));
  const calls = [...tools.map(({ toolName }) => toolName), 'mcp__s__c'].map((name) => ({ name, input: {} }));
  const hook = (name: string) => [{ hooks: [() => work(name).then(() => ({}))] }];
  const { claude } = await realClaude([{ tools: calls }, 'Done.'], {
    hostTools: tools,
    mcpServers: { s: server },
    hooks: { UserPromptSubmit: hook('prompt hook'), PostToolUse: [{ ...hook('tool hook')[0]!, matcher: 'mcp__s__c' }] },
    onPermission: () => work('policy').then(() => allow()),
  });
  const run$ = withTracing(claude).query('Work');

  await inSpan('request', () => run$.pipe(ofType('permission_request')).forEach(() => void work('subscriber')));

  expect(paths().filter((path) => !/(request|agent|chat|__\w)$/.test(path))).toEqual([
    `request > invoke_agent > execute_tool ${tools[0]!.toolName} > in a`,
    `request > invoke_agent > execute_tool ${tools[1]!.toolName} > in b`,
    'request > invoke_agent > execute_tool mcp__s__c > in c',
    'request > invoke_agent > execute_tool mcp__s__c > policy',
    'request > invoke_agent > execute_tool mcp__s__c > tool hook',
    'request > invoke_agent > prompt hook',
    'request > subscriber',
  ]);
});

test("each turn of a session is under its own prompt's span, and the CLI's spans join it", async () => {
  const cli = await cliReceiver();
  const { claude } = await realClaude(() => 'Done.', { env: cli.env });
  const session = await inSpan('opener', () => withTracing(claude).with({ maxTurns: 5 }).session());

  await inSpan('first', () => session.submit('One'));
  await inSpan('second', () => all(session.send('Two')));
  await all(session.send('Three'));
  await session.close();

  expect(paths().filter((path) => path.endsWith('agent'))).toEqual([
    'first > invoke_agent',
    'invoke_agent',
    'second > invoke_agent',
  ]);
  expect(attributesOf('invoke_agent')).toMatchObject(
    Array(3).fill({ 'rxclaude.cost_usd': 0.003, 'gen_ai.usage.output_tokens': 100 }),
  );
  await expect.poll(cli.turns).toEqual(turnIds());
});

test('a turn that the CLI begins for a task has a span, and the next prompt has its own', async () => {
  const waits = bash('until [ -e go ]; do sleep 0.02; done', { run_in_background: true });
  const { claude, cwd } = await realClaude(({ step }) => (step === 0 ? waits : 'Done.'), { allowedTools: ['Bash'] });
  const session = withTracing(claude).session();
  await inSpan('first', () => all(session.send('One')));

  writeFileSync(join(cwd, 'go'), '');
  await firstValueFrom(session.events$.pipe(ofType('result')));
  await inSpan('second', () => all(session.send('Two')));

  expect(paths().filter((path) => path.endsWith('chat'))).toEqual([
    'first > invoke_agent > chat',
    'first > invoke_agent > chat',
    'invoke_agent > chat',
    'second > invoke_agent > chat',
  ]);
});

test("a traceparent takes a warm process, keeps the run's settings, and does not reach the next turn", async () => {
  const { claude, cwd, model } = await realClaude(
    ({ toolResults }) =>
      toolResults[0]
        ? 'Done.'
        : { tools: [...bash('echo "[$TRACEPARENT] $A $B $PPID"').tools, ...bash('rm -f a').tools] },
    {
      warm: 1,
      allowedTools: ['Bash'],
      env: { A: 'a' },
      settings: { env: { B: 'b' }, permissions: { deny: ['Bash(rm:*)'] } },
    },
  );
  await expect.poll(() => clisIn(cwd)).toHaveLength(1);
  const [warm] = clisIn(cwd);
  const given = [TRACEPARENT, undefined];

  await all(claude.duplex(of('One', 'Two'), { traceparent: () => given.shift() }));

  const results = model.requests.flatMap(({ toolResults }) => toolResults.map(({ text, isError }) => isError || text));
  expect(results).toEqual([`[${TRACEPARENT}] a b ${warm}`, true, `[] a b ${warm}`, true]);
  await expect(claude.ask('Three', { traceparent: 'abc' })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('a sealed run leaves no trace to the next one, which may be given its process', async () => {
  const cli = await cliReceiver();
  const { claude } = await realClaude(() => 'Done.', { env: cli.env });

  await withTracing(claude).ask('One', { sealed: true });
  await claude.ask('Two', { sealed: true });
  await claude.close();

  await expect.poll(cli.turns).toEqual([...turnIds(), [expect.any(String), undefined]]);
});

test('a failed request, a failed run and a stopped run end their spans, and only failures are errors', async () => {
  const failure = { status: 529, headers: { 'retry-after': '0' } };
  const { claude } = await realClaude(({ prompt }) => (prompt === 'Fail' ? failure : bash('sleep 100')), {
    apiRetries: 1,
    allowedTools: ['Bash'],
  });
  const traced = withTracing(claude);

  await outcomeOf(traced.query('Fail'));
  await outcomeOf(withTracing(createClaude({ binary: '/no/such/claude' })).query('Hello'));
  const failed = spans().map(({ name, status, attributes }) => [
    name.split(' ')[0],
    status.code,
    attributes['error.type'],
  ]);
  await firstValueFrom(traced.query('Stop').pipe(ofType('cost')));
  await traced.close();

  expect(failed).toEqual([
    ['chat', SpanStatusCode.ERROR, expect.any(String)],
    ['chat', SpanStatusCode.ERROR, expect.any(String)],
    ['invoke_agent', SpanStatusCode.ERROR, 'overloaded'],
    ['invoke_agent', SpanStatusCode.ERROR, 'binary_not_found'],
  ]);
  expect(spans('execute_tool')).toHaveLength(1);
  expect(spans().at(-1)).toMatchObject({
    status: { code: SpanStatusCode.UNSET },
    attributes: { 'rxclaude.status': 'interrupted', 'rxclaude.cost_usd': 0.003 },
  });
  await expect(claude.ask('Closed')).rejects.toMatchObject({ code: 'aborted' });
});

test('a suspended run and its resume are a span each', async () => {
  const { claude, cwd, model } = await realClaude(({ step }) => (step === 0 ? bash('echo one') : 'Done.'), {
    allowedTools: ['Bash'],
  });
  const traced = withTracing(claude);
  const drained = firstValueFrom(traced.events$.pipe(ofType('assistant'))).then(() => traced.drain());
  await inSpan('before', () => outcomeOf(traced.query('Work')));
  const [id] = await drained;
  const next = withTracing(createClaude({ ...claude.defaults(), cwd, env: model.env }));

  await inSpan('after', () => lastValueFrom(next.resume(id!).pipe(result())));

  expect(paths().filter((path) => path.endsWith('agent'))).toEqual(['after > invoke_agent', 'before > invoke_agent']);
  expect(
    attributesOf('invoke_agent').map((each) => [
      each['rxclaude.status'],
      each['error.type'],
      each['rxclaude.cost_usd'],
    ]),
  ).toEqual([
    ['suspended', undefined, 0.003],
    ['completed', undefined, 0.003],
  ]);
});

test('a call that an interrupt stops is no failure', async () => {
  const { claude, cwd } = await realClaude([bash(`touch a; ${until('never')}`)], { onPermission: () => allow() });
  const session = withTracing(claude).session();
  session.submit('Work');
  await expect.poll(() => existsSync(join(cwd, 'a'))).toBe(true);

  await session.interrupt();

  expect(spans('execute_tool')).toMatchObject([
    { status: { code: SpanStatusCode.UNSET }, attributes: { 'rxclaude.tool.unfinished': true } },
  ]);
});

test.for([undefined, { command: 'touch b' }])(
  'a call that a drain puts off is no failure, its repeat has the approval (input: %j), and each turn has its tokens',
  async (updatedInput) => {
    const { claude } = await realClaude([bash('touch a'), bash('touch a'), 'Done.']);
    const before = withTracing(claude).session();
    before.submit('Work');
    await pendingIn(before);
    await claude.drain();
    const after = withTracing(successorOf(claude)).session({ id: before.id });

    after.respond((await pendingIn(after)).id, allow(updatedInput && { updatedInput }));
    await turnsOver(after, 1);
    await after.close();

    const columns = (span: string, ...names: string[]) =>
      attributesOf(span).map((each) => names.map((name) => each[name]));
    expect
      .soft(columns('execute_tool', 'error.type', 'rxclaude.permission.outcome', 'rxclaude.permission.by'))
      .toEqual([
        [undefined, undefined, undefined],
        [undefined, 'allowed', 'respond'],
      ]);
    expect(columns('invoke_agent', 'gen_ai.usage.input_tokens', 'gen_ai.usage.output_tokens')).toEqual([
      [500, 100],
      [1000, 200],
    ]);
  },
);

test('a turn that is suspended and resumed in one session counts each token once', async () => {
  const { claude } = await realClaude([bash('echo a'), 'Done.']);
  let isReady = false;
  const defer = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'defer' } } as const;
  const hooks = { PreToolUse: [{ hooks: [() => (isReady ? {} : defer)] }] };
  const session = withTracing(claude).session({ hooks });
  session.submit('Work');
  await stateWhen(session, ({ status }) => status === 'suspended');

  isReady = true;
  session.resume();
  await turnsOver(session, 1);

  expect(attributesOf('invoke_agent').map((each) => each['gen_ai.usage.input_tokens'])).toEqual([500, 500]);
});

test('captureContent records the prompt, the answer, and what went into a tool and came out', async () => {
  const { claude } = await realClaude([bash('touch asked'), 'Done.'], {
    onPermission: () => allow({ updatedInput: { command: 'echo ran' } }),
  });

  await withTracing(claude, { captureContent: true }).ask('Work');

  expect(attributesOf('invoke_agent')[0]).toMatchObject({
    'gen_ai.input.messages': '[{"role":"user","parts":[{"type":"text","content":"Work"}]}]',
    'gen_ai.output.messages':
      '[{"role":"assistant","parts":[{"type":"text","content":"Done."}],"finish_reason":"end_turn"}]',
  });
  expect(attributesOf('execute_tool')).toMatchObject([
    { 'gen_ai.tool.call.arguments': '{"command":"echo ran"}', 'gen_ai.tool.call.result': 'ran' },
  ]);
});

test("a duplex run has a span for each turn, and a run's own traceparent is its parent", async () => {
  const claude = withTracing(fakeClaude(() => of(build.text('Hi.'))));

  await inSpan('request', () => all(claude.duplex(of('One', 'Two'))));
  await inSpan('other', () => claude.ask('Three', { traceparent: TRACEPARENT }));
  await firstValueFrom(claude.duplex(concat(of('Four'), NEVER)).pipe(ofType('prompt')));

  expect(paths().filter((path) => path.endsWith('agent'))).toEqual([
    '? > invoke_agent',
    'invoke_agent',
    'request > invoke_agent',
    'request > invoke_agent',
  ]);
  expect(turnIds()[2]![0]).toBe('a'.repeat(32));
  expect(claude.runs).toHaveLength(3);
});
