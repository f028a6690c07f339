import { toConversation, type ClaudeEvent } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { concat, from, throwError } from 'rxjs';
import { describe, expect, test, vi } from 'vitest';
import { outcomeOf } from '../support/client.js';
import { after, builderAfter, outline, partsOf } from './support.js';

const { prompt, text, toolUse, toolResult, result, system } = build;
const make = toolUse('Bash', { command: 'make' });
const askMake = build.permissionRequest('Bash', { command: 'make' });
const callIn = (...events: (ClaudeEvent | ClaudeEvent[])[]) => partsOf(after(...events), 'tool')[0];

describe('a call', () => {
  test.each<[string, ClaudeEvent]>([
    ['a rule allows it', build.permissionSettled('r', 'allowed', { by: 'rule', toolUseId: askMake.toolUseId })],
    ['its task starts', build.taskStarted(make)],
    ['it prints', build.taskOutput(make, 'cc')],
    [
      'it reports progress',
      build.notice('tool_progress', { tool_name: 'Bash', tool_use_id: askMake.toolUseId, elapsed_time_seconds: 30 }),
    ],
    ['its subagent writes', text('Hi', { parentId: askMake.toolUseId })],
  ])('is pending, and running once %s', (_when, event) => {
    expect([callIn(make).status, callIn(make, event).status]).toEqual(['pending', 'running']);
  });

  test('shows who decided, and the input that ran', () => {
    const input = { command: 'make test' };
    const settled = build.permissionSettled(askMake, 'allowed', { by: 'respond', at: 5, input });
    const expected = { input, status: 'completed', decision: { outcome: 'allowed', by: 'respond', at: 5 } };
    expect(callIn(make, askMake, settled, toolResult(make))).toMatchObject(expected);
    // The frame of a subagent's call can come after its request, and word of a rule after the result.
    expect(callIn(askMake, settled, make, toolResult(make))).toMatchObject(expected);
    expect(callIn(make, toolResult(make), { ...settled, toolUseId: askMake.toolUseId })).toMatchObject(expected);
  });

  test('shows its input while it streams, always a start of the whole', () => {
    const input = { file_path: '/a', content: 'One "two"\n\\three 😀 \u0001 end' };
    const builder = builderAfter();
    const seen = build.streamedToolUse(toolUse('Write', input), 1).map((frame) => {
      builder.apply(frame);
      return partsOf(builder.current, 'tool')[0];
    });
    expect(seen).toContainEqual(
      expect.objectContaining({ status: 'preparing', input: { file_path: '/a', content: 'One "t' } }),
    );
    expect(seen.every((part) => input.content.startsWith(part.input.content ?? ''))).toBe(true);
    expect(seen.at(-1)).toMatchObject({ status: 'pending', input });
  });

  test('has a 1 MB input parsed a bounded number of times over, and shown as it grows', () => {
    const content = 'A line of a long file.\n'.repeat(45_000);
    const frames = build.streamedToolUse(
      toolUse('Write', { file_path: '/a', content }, { id: 'w', messageId: 'm' }),
      50,
    );
    const parse = vi.spyOn(JSON, 'parse');
    const shown = callIn(frames.slice(0, -1));
    const parsed = parse.mock.calls.reduce((sum, [json]) => sum + json.length, 0);
    parse.mockRestore();
    expect(shown.input.content.length).toBeGreaterThan(0.8 * content.length);
    expect(parsed).toBeLessThan(60 * content.length);
  });

  test('has live output until its result has it all', () => {
    const printing = [make, build.taskStarted(make), build.taskOutput(make, 'cc a'), build.taskOutput(make, 'cc b')];
    expect(callIn(printing).liveOutput).toBe('cc b');
    const late = build.taskOutput(make, 'cc c');
    expect(callIn(printing, build.taskEnded(make), toolResult(make, 'ok'), late)).not.toHaveProperty('liveOutput');
  });
});

describe('a background command', () => {
  const launched = [prompt('Go'), make, build.taskStarted(make), toolResult(make, 'Running'), text('Started')];

  test.each([
    ['the turn waits for it', build.background()],
    ['the turn has ended', result()],
  ])('keeps the status at background while %s', (_while, event) => {
    const waiting = [...launched, event, system('status', { status: 'compacting' }), build.taskOutput(make, 'cc')];
    expect(after(waiting)).toMatchObject({
      status: 'background',
      tasks: [{ kind: 'command', description: 'make', status: 'running', toolUseId: askMake.toolUseId }],
    });
    expect(callIn(waiting)).toMatchObject({ status: 'background', liveOutput: 'cc' });
    const failed = [...waiting, build.taskEnded(make, 'failed'), build.init()];
    expect(after(failed)).toMatchObject({ status: 'running', tasks: [{ status: 'failed' }] });
    expect(callIn(failed)).toMatchObject({ status: 'failed', liveOutput: 'cc' });
    expect(after(failed, result()).status).toBe('idle');
  });

  test('takes its last output after it has ended', () => {
    expect(callIn(launched, build.taskEnded(make), build.taskOutput(make, 'done')).liveOutput).toBe('done');
  });

  test('that failed before its call returned does not show as completed', () => {
    const started = build.taskStarted(make);
    const returned = { ...toolResult(make, 'Running'), tool_use_result: { backgroundTaskId: started.task_id } };
    expect(callIn(make, started, build.taskEnded(make, 'failed'), returned).status).toBe('failed');
  });

  test('is stopped when the stream fails', async () => {
    const events$ = concat(
      from(launched),
      throwError(() => build.error('timeout')),
    );
    const { events } = await outcomeOf(events$.pipe(toConversation()));
    expect(events.at(-1)).toMatchObject({ status: 'failed', tasks: [{ status: 'stopped' }] });
  });
});

describe('a suspended turn', () => {
  const go = prompt('Go');
  const refusal = toolResult(make, 'Not now', { isError: true });

  function reopened(history: ClaudeEvent[]) {
    const builder = builderAfter(go, make, history);
    builder.endHistory();
    for (const event of [build.suspended(), askMake]) builder.apply(event);
    return builder;
  }

  test('has no result, and is no failure', async () => {
    const events$ = concat(
      from([go, text('So far'), build.suspended()]),
      throwError(() => build.error('suspended')),
    );
    const last = (await outcomeOf(events$.pipe(toConversation()))).events.at(-1);
    expect(last).toMatchObject({ status: 'suspended', turns: [] });
    expect(last).not.toHaveProperty('error');
  });

  test.each([
    ['in the process that it leaves', () => builderAfter(go, make, askMake, refusal, build.suspended())],
    ['where the history has an error result', () => reopened([refusal])],
    ['where the history has no result', () => reopened([])],
  ])('keeps its call awaiting approval %s, and shows the repeat once', (_where, open) => {
    const builder = open();
    expect(builder.current.status).toBe('awaiting_approval');
    expect(partsOf(builder.current, 'tool')).toEqual([
      { type: 'tool', id: askMake.toolUseId, name: 'Bash', input: askMake.input, status: 'awaiting_approval' },
    ]);
    const again = toolUse('Bash', askMake.input, { id: 'again' });
    const settled = build.permissionSettled(askMake, 'allowed', { toolUseId: 'again' });
    for (const event of [build.resumed(go), again, settled, toolResult(again), result()]) builder.apply(event);
    expect(outline(builder.current)).toEqual(['user: Go', 'assistant: Bash completed']);
    expect(builder.current).toMatchObject({ status: 'idle', turns: [{ promptId: go.id }] });
  });

  test('keeps its requests when a resume is refused', () => {
    const builder = reopened([]);
    builder.fail({ code: 'invalid_options', message: 'A hook is missing.' });
    expect(builder.current).toMatchObject({ pendingPermissions: [askMake], error: { code: 'invalid_options' } });
  });

  test('shows an approved call that never comes as not run', () => {
    const builder = reopened([refusal]);
    for (const event of [build.resumed(go), build.permissionSettled(askMake, 'withdrawn'), result()])
      builder.apply(event);
    expect(partsOf(builder.current, 'tool')).toMatchObject([
      { status: 'interrupted', decision: { outcome: 'withdrawn' } },
    ]);
  });
});

describe('prompts', () => {
  const plan = (content: string) => {
    const call = toolUse('TodoWrite', { todos: [{ content, status: 'pending' }] });
    return [call, toolResult(call)];
  };

  test('one that joins the turn ends no call and starts no turn', () => {
    const steered = [prompt('Go', { id: 'go', at: 7 }), make, prompt('Also', { joined: true })];
    expect(outline(after(steered))).toEqual(['user: Go', 'assistant: Bash pending', 'user: Also']);
    expect(after(steered, result())).toMatchObject({ messages: [{ at: 7 }, {}, {}], turns: [{ promptId: 'go' }] });
  });

  test('a rewind drops messages, todos, turns and the error, and keeps the cost', () => {
    const first = [prompt('A'), ...plan('Old'), build.cost(1), result()];
    const second = [
      prompt('B'),
      ...plan('New'),
      build.cost(2),
      build.failedResult('server'),
      prompt('C'),
      build.failedResult('auth'),
    ];
    expect(after(first, second).turns.map(({ error }) => error?.code)).toEqual([undefined, 'server', 'auth']);
    expect(after(first, second, build.rewound(prompt('B')))).toEqual({ ...after(first), costUsd: 3 });
  });

  test('the queue says which are to join the running turn', () => {
    const builder = builderAfter();
    builder.setQueued([{ id: 'a', content: 'A' }]);
    builder.setQueued([{ id: 'a', content: 'A', when: 'next-step' }]);
    expect(builder.current.queued).toEqual([{ id: 'a', content: 'A', when: 'next-step' }]);
  });
});

test('an elicitation is pending until it settles or its turn ends', () => {
  const request = build.elicitationRequest('Name?');
  expect(after(prompt('Go'), request)).toMatchObject({ status: 'awaiting_approval', pendingElicitations: [request] });
  expect(after(prompt('Go'), request, build.elicitationSettled(request))).toMatchObject({
    status: 'running',
    pendingElicitations: [],
  });
  expect(after(prompt('Go'), request, build.interruptedResult()).pendingElicitations).toEqual([]);
});

test('info keeps what a session told it, and its identity while nothing changes', () => {
  const builder = builderAfter();
  const init = build.init({ slash_commands: ['compact', 'new'] });
  builder.setInfo({ title: 'Chat', commands: [{ name: 'compact', description: 'Shorten' }] });
  builder.apply(init);
  const { info } = builder.current;
  builder.apply(init);
  expect(builder.current.info).toBe(info);
  expect(info).toMatchObject({ title: 'Chat', commands: [{ description: 'Shorten' }, { name: 'new' }] });
  builder.apply(
    build.notice('rate_limit_event', { rate_limit_info: { status: 'allowed_warning', resetsAt: 2, utilization: 0.9 } }),
  );
  expect(builder.current.info.rateLimit).toEqual({ status: 'allowed_warning', resetsAt: 2000, utilization: 0.9 });
});

test("info has the CLI's name for the model and its window, though the API answers under another name", () => {
  const reply = text('Hi');
  const renamed = { ...reply, message: { ...reply.message, model: 'claude-x-20260101' } };
  const modelUsage = { 'us.anthropic.claude-x': { contextWindow: 9000 } } as never;
  const { info } = after(build.init({ model: 'us.anthropic.claude-x' }), renamed, { ...result(), modelUsage });
  expect(info).toMatchObject({ model: 'us.anthropic.claude-x', context: { maxTokens: 9000 } });
});

test('a stored turn that ended in an API error is no failure once it is resumed', () => {
  const go = prompt('Go');
  const builder = builderAfter(go, { ...text('API Error: 529'), error: 'server_error', api_error_status: 529 });
  builder.endHistory();
  expect(builder.current.turns).toMatchObject([{ promptId: go.id, error: { code: 'overloaded' } }]);
  builder.apply({ type: 'resumed', promptId: go.id });
  expect(builder.current.turns).toEqual([]);
});
