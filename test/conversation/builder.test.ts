import { inspect } from 'node:util';
import { build } from 'rxclaude/testing';
import { describe, expect, test } from 'vitest';
import { after, builderAfter, outline, partsOf } from './support.js';

const { prompt, text, textDelta, toolUse, toolResult, result, system } = build;
const m1 = { messageId: 'm1' };
const ls = toolUse('Bash', { command: 'ls' });
const askLs = build.permissionRequest('Bash', { command: 'ls' });

describe('text', () => {
  test('grows in one part, whose id the whole block keeps', () => {
    const builder = builderAfter(prompt('Hi'));
    const seen = build.streamedText(['Hel', 'lo'], m1).flatMap((frame) => {
      builder.apply(frame);
      return builder.current.messages[1]?.parts.map((part: any) => `${part.id} ${part.text}`) ?? [];
    });
    expect([...new Set(seen)]).toEqual(['m1:0 Hel', 'm1:0 Hello']);
  });

  test('is the same with and without partial messages', () => {
    const whole = [build.thinking('Hm', m1), text('Yes', m1)];
    const deltas = [build.thinkingDelta('Hm', m1), whole[0]!, textDelta('Yes', { ...m1, index: 1 }), whole[1]!];
    expect(after(deltas)).toEqual(after(whole));
    expect(outline(after(whole))).toEqual(['assistant: (Hm) | Yes']);
  });

  test('with no message id belongs to the next whole block', () => {
    const events = [textDelta('One'), text('One'), ls, toolResult(ls), textDelta('Two')];
    const ids = after(events).messages.map(({ id }) => id);
    const finished = after(events, text('Two'));
    expect(outline(finished)).toEqual(['assistant: One', 'assistant: Bash completed', 'assistant: Two']);
    expect(finished.messages.map(({ id }) => id)).toEqual(ids);
  });

  test('is taken back from the block that the CLI abandons', () => {
    const cut = [textDelta('Kept', m1), text('Kept', m1), textDelta('Lo', { ...m1, index: 1 })];
    expect(outline(after(cut, build.abandoned('m1', 1)))).toEqual(['assistant: Kept']);
    expect(outline(after(cut, build.abandoned('m1', 0), text('Again')))).toEqual(['assistant: Again']);
  });

  test('is taken back when a stalled stream is repeated without a word', () => {
    expect(outline(after(textDelta('Hal', m1), text('Whole')))).toEqual(['assistant: Whole']);
  });

  test('is taken back when a later frame supersedes it', () => {
    const frames = [
      { ...text('Kept', m1), uuid: 'a' },
      { ...text('Old', m1), uuid: 'b' },
      { ...text('New'), supersedes: ['b'] },
    ];
    expect(outline(after(frames))).toEqual(['assistant: Kept', 'assistant: New']);
  });

  test("of an API error is the turn's error, and no message", () => {
    const state = after(prompt('Hi'), build.apiFailure('overloaded', { message: 'API Error: 529' }));
    expect(outline(state)).toEqual(['user: Hi']);
    expect(state).toMatchObject({ status: 'failed', error: { code: 'overloaded', message: 'API Error: 529' } });
  });

  test('of a failed attempt goes at a retry, which is no turn of its own', () => {
    const retrying = [prompt('Hi'), textDelta('Hal', m1), build.retry()];
    expect(after(retrying).status).toBe('retrying');
    const state = after(retrying, text('Whole'), result());
    expect(outline(state)).toEqual(['user: Hi', 'assistant: Whole']);
    expect(state.turns).toHaveLength(1);
  });
});

describe('tool calls', () => {
  test('go from preparing through approval to their result', () => {
    const block = { ...ls.message.content[0]!, input: {} };
    const start: any = {
      type: 'stream_event',
      api_message_id: ls.message.id,
      event: { type: 'content_block_start', index: 0, content_block: block },
    };
    const builder = builderAfter(prompt('Go'));
    const steps = [start, ls, askLs, askLs, build.permissionSettled(askLs), toolResult(ls, 'a.txt')].map((event) => {
      builder.apply(event);
      const { status, pendingPermissions } = builder.current;
      return [partsOf(builder.current, 'tool')[0].status, status, pendingPermissions.length];
    });
    expect(steps).toEqual([
      ['preparing', 'running', 0],
      ['pending', 'running', 0],
      ['awaiting_approval', 'awaiting_approval', 1],
      ['awaiting_approval', 'awaiting_approval', 1],
      ['running', 'running', 0],
      ['completed', 'running', 0],
    ]);
    expect(partsOf(builder.current, 'tool')).toMatchObject([{ input: { command: 'ls' }, output: 'a.txt' }]);
  });

  const error = toolResult(ls, 'No', { isError: true });
  const denial = { tool_name: 'Bash', tool_use_id: askLs.toolUseId, tool_input: {} };
  test.each([
    ['failed', 'an error', [error]],
    ['denied', 'the host says no', [askLs, build.permissionSettled(askLs, 'denied'), error]],
    ['denied', 'a rule says no', [system('permission_denied', { ...denial, message: 'No' }), error]],
    ['denied', 'only the result tells', [error, result({ permission_denials: [denial] })]],
    [
      'interrupted',
      'its request is withdrawn',
      [
        askLs,
        build.permissionSettled(askLs, 'withdrawn'),
        error,
        build.interruptedResult({ permission_denials: [denial] }),
      ],
    ],
    ['interrupted', 'the process dies', [askLs, build.failedResult('crashed')]],
  ])('end as %s when %s', (status, _when, events) => {
    const state = after(prompt('Go'), ls, events);
    expect(partsOf(state, 'tool')).toMatchObject([{ status }]);
    expect(state.pendingPermissions).toEqual([]);
  });
});

describe('a background subagent', () => {
  const inner = toolUse('Bash', { command: 'ls' }, { parentId: 'agent' });
  const launched = [
    prompt('Go'),
    toolUse('Agent', {}, { id: 'agent' }),
    system('task_started', { task_id: 't', tool_use_id: 'agent', description: 'Look' }),
    toolResult('agent', 'Launched'),
    inner,
    { ...askLs, agentId: 'a1' },
  ];

  test('goes on under its call after the turn, and starts a turn with no prompt', () => {
    const builder = builderAfter(launched, result());
    expect(builder.current.pendingPermissions).toHaveLength(1);
    for (const event of [build.permissionSettled(askLs), toolResult(inner), text('Found', { parentId: 'agent' })])
      builder.apply(event);
    expect(builder.current.status).toBe('background');
    builder.apply(system('task_notification', { task_id: 't', status: 'completed' }));
    builder.apply(text('It is done'));
    expect(builder.current.status).toBe('running');
    builder.apply(result());
    expect(outline(builder.current)).toEqual([
      'user: Go',
      'assistant: Agent completed [assistant: Bash completed; assistant: Found]',
      'assistant: It is done',
    ]);
    expect(builder.current.turns.map((turn) => 'promptId' in turn)).toEqual([true, false]);
  });

  test.each([
    ['an interrupt', [build.interruptedResult()]],
    ['the end of its task', [result(), system('task_notification', { task_id: 't', status: 'stopped' })]],
  ])('has its open calls ended by %s', (_cause, events) => {
    expect(outline(after(launched, events))[1]).toBe('assistant: Agent interrupted [assistant: Bash interrupted]');
  });
});

describe('turns', () => {
  test('an interrupt keeps the text so far, and is no failure', () => {
    const state = after(prompt('Hi'), textDelta('Hal'), build.interruptedResult());
    expect(outline(state)).toEqual(['user: Hi', 'assistant: Hal']);
    expect(state).toMatchObject({ status: 'interrupted', turns: [{ status: 'interrupted' }] });
    expect(state).not.toHaveProperty('error');
  });

  test('the next turn clears an error', () => {
    expect(after(build.failedResult('server'), prompt('Again'))).not.toHaveProperty('error');
  });

  test('each has its own cost and tokens, and history belongs to none', () => {
    const usage = { input_tokens: 5, output_tokens: 2 };
    const builder = builderAfter(prompt('Old'), ls, build.cost(1));
    builder.endHistory();
    expect(builder.current).toMatchObject({ status: 'idle', costUsd: 1, turns: [] });
    const events = [
      ...[prompt('A', { id: 'a' }), build.cost(0.1), build.cost(0.1), build.cost(0.2), result({ costUsd: 9, usage })],
      ...[prompt('B', { id: 'b' }), build.cost(0.4), build.failedResult('server', { usage })],
    ];
    for (const event of events) builder.apply(event);
    expect(builder.current).toMatchObject({
      costUsd: 1.7,
      usage: { inputTokens: 10, outputTokens: 4 },
      turns: [
        { promptId: 'a', status: 'completed', costUsd: 0.3, usage: { inputTokens: 5 } },
        { promptId: 'b', status: 'failed', costUsd: 0.4 },
      ],
    });
    expect(outline(builder.current)[1]).toBe('assistant: Bash interrupted');
  });

  test.each([
    ['restarts', 0.03],
    ['is restored', 0.31],
  ])('a running total that %s is counted once', (_how, second) => {
    const state = after(result({ costUsd: 0.28 }), result({ costUsd: second }));
    expect([state.costUsd, ...state.turns.map(({ costUsd }) => costUsd)]).toEqual([0.31, 0.28, 0.03]);
  });

  test('a prompt leaves the queue in the state in which it becomes a message', () => {
    const builder = builderAfter();
    builder.setQueued([
      { id: 'a', content: 'A' },
      { id: 'b', content: 'B' },
    ]);
    builder.apply(prompt('A', { id: 'a' }));
    expect(builder.current).toMatchObject({ messages: [{ id: 'a' }], queued: [{ id: 'b' }] });
  });

  test('compaction leaves a mark, and a reset clears the messages but not the books', () => {
    const compacting = [prompt('/compact'), system('status', { status: 'compacting' })];
    expect(after(compacting).status).toBe('compacting');
    const boundary = system('compact_boundary', { compact_metadata: { trigger: 'manual', pre_tokens: 9 } });
    const done = [...compacting, boundary, build.cost(0.5), result()];
    expect(outline(after(done))).toEqual(['user: /compact', 'system: compaction']);
    expect(after(done, build.notice('conversation_reset', {}))).toMatchObject({ messages: [], costUsd: 0.5 });
  });
});

describe('a state', () => {
  test('is plain JSON, and prints as such', () => {
    const image = { type: 'image', source: { type: 'base64', data: 'AA' } } as const;
    const state = after(prompt([image]), ls, askLs, textDelta('Hi'));
    expect(JSON.parse(JSON.stringify(state))).toStrictEqual(state);
    expect(structuredClone(state)).toStrictEqual(state);
    expect(inspect(state)).toContain("role: 'user'");
  });

  test('never changes, and shares what a later one leaves alone', () => {
    const builder = builderAfter(prompt('Hi'), textDelta('A'));
    const before = builder.current;
    builder.apply(build.unknown());
    builder.setQueued([]);
    expect(builder.current).toBe(before);
    builder.apply(textDelta('B'));
    const grown = builder.current;
    builder.apply(build.cost(1));
    expect([outline(before)[1], outline(grown)[1]]).toEqual(['assistant: A', 'assistant: AB']);
    expect(grown.messages[0]).toBe(before.messages[0]);
    expect(builder.current.messages).toBe(grown.messages);
  });
});
