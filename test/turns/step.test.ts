// Drives `step` alone with random inputs: from callers, from a CLI that may say anything, and from the work of each state.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { allow, ClaudeError, deny } from 'rxclaude';
import { build } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { needsHold } from '../../src/turns/advance.js';
import type { Message, Output } from '../../src/turns/messages.js';
import { isQuiet } from '../../src/turns/process.js';
import { initialResumeState } from '../../src/turns/resume-state.js';
import { turnOf, type Rules, type State } from '../../src/turns/state.js';
import { initialState, step } from '../../src/turns/step.js';
import { ROOT } from '../support/cli.js';

const crash = new ClaudeError('crashed', 'Gone.');
const frame = (given: unknown) => ({ type: 'frame', frame: given }) as Message;
const gate = (id: string, hook_event_name: string, fields: object) =>
  ({ type: 'gate', requestId: id, hook: { hook_event_name, session_id: 's', ...fields } }) as Message;
const cost = (id: string) => ({ type: 'cost', id, sessionId: 's', deltaUsd: 0.25, final: false }) as const;
const result = (id: string, given: object) => ({ type: 'result', result: given, cost: cost(id) }) as Message;
const tasks = (...all: string[]) =>
  frame(
    build.system('background_tasks_changed', {
      tasks: all.map((task_type) => ({ task_id: task_type, task_type, description: '' })),
    }),
  );

/** What the work of this state would report next. All of it makes progress. */
function fromWork(state: State, id: string): Message[] {
  const { phase, process, approvals, queue } = state;
  const turn = turnOf(state);
  const written = [
    phase.name === 'sent' ? phase.uuid : [],
    queue.flatMap(({ uuid, delivery }) => (delivery && delivery !== 'started' ? uuid : [])),
  ].flat();
  const isUp = process?.stage === 'ready';
  return [
    needsHold(state) && !state.isHeld && { type: 'held' },
    process?.stage === 'queued' && { type: 'spawned' },
    process?.stage === 'starting' && {
      type: 'ready',
      resumesCall: false,
      booked: { totalUsd: 0, nextId: '' },
      commands: [],
    },
    process?.stage === 'interrupting' && { type: 'interruptTaken' },
    process?.stage === 'settling' &&
      (isQuiet(process) ? { type: 'interruptDone' } : frame(build.system('session_state_changed', { state: 'idle' }))),
    process?.stage === 'exiting' && { type: 'gone', error: crash, wasReady: true },
    phase.name === 'starting' && isUp && { type: 'admitted', uuid: id },
    phase.name === 'checking' && { type: 'checked', result: phase.result },
    phase.name === 'recovering' && {
      type: 'inspected',
      found: [turn?.prompt?.uuid, ...phase.turn.calls.map((call) => call.id)],
    },
    phase.name === 'backingOff' && { type: 'backoffOver' },
    ...written.map(
      (command_uuid) => isUp && frame(build.notice('command_lifecycle', { command_uuid, state: 'started' })),
    ),
    ...(process?.gates ?? []).map(
      ({ requestId, cleared }) => !cleared && { type: 'gateCleared', requestId, output: {} },
    ),
    ...approvals.map(({ request, live, answer }) => live && answer && { type: 'answerCleared', id: request.id }),
  ].filter(Boolean) as Message[];
}

function fromCli({ process }: State, id: string): Message[] {
  if (!process || process.stage === 'queued') return [];
  const gone: Message = { type: 'gone', error: crash, wasReady: process.stage !== 'starting' };
  if (process.stage === 'starting') return [gone];
  const call = { tool_use_id: id, tool_name: 'Bash', tool_input: {} };
  const toolUseId = process.calls.find(({ status }) => status === 'running')?.id;
  const asking: Message[] = toolUseId
    ? [{ type: 'permission', requestId: id, request: { ...build.permissionRequest('Bash'), id, toolUseId } }]
    : [];
  const inTurn: Message[] = [
    gate(id, 'UserPromptSubmit', { prompt: '' }),
    gate(id, 'PreToolUse', call),
    gate(id, 'PreToolUse', call),
    gate(id, 'PostToolBatch', { tool_calls: [call] }),
    ...asking,
    ...asking,
    ...asking,
    result(id, build.result({ text: 'Done' })),
    result(id, build.apiFailure('server')[1]),
    result(id, build.result({ stop_reason: 'tool_deferred', terminal_reason: 'tool_deferred' })),
    { type: 'cost', cost: cost(id) },
    tasks('local_agent'),
  ];
  const anyTime = [tasks(), frame(build.system('session_state_changed', { state: 'idle' })), gone];
  return process.isInTurn ? [...inTurn, ...anyTime.slice(0, 1), gone] : anyTime;
}

function fromCaller({ approvals, queue, phase }: State, id: string): Message[] {
  const prompt = { id, uuid: id, message: { content: id, isLiteral: true } };
  const answers = approvals.flatMap(({ request }) =>
    [allow(), deny()].map((decision): Message => ({ type: 'answer', id: request.id, decision, by: 'respond' })),
  );
  if (phase.name === 'waiting') return [...answers, { type: 'interrupt', keepQueued: false }];
  return [
    { type: 'submit', prompt },
    { type: 'submit', prompt },
    { type: 'submit', prompt: { ...prompt, when: 'next-step' } },
    { type: 'cancel', id: queue[0]?.id ?? '', stopsTurn: false },
    { type: 'interrupt', keepQueued: true },
    { type: 'interrupt', keepQueued: false },
    { type: 'timedOut', error: { code: 'timeout', message: '', retryable: false } },
    { type: 'fault', error: new ClaudeError('stalled', '') },
    ...Array(approvals.length > 0 ? 8 : 1).fill({ type: 'letGo' }),
    { type: 'taskWaitOver' },
    { type: 'resume' },
    ...answers,
  ];
}

const rarely: Message[] = [{ type: 'drain' }, { type: 'graceOver' }, { type: 'close' }];
const SOURCES = [
  ...Array(12).fill(fromWork),
  ...Array(7).fill(fromCli),
  ...Array(3).fill(fromCaller),
] as (typeof fromWork)[];

function frozen<T>(value: T): T {
  if (typeof value === 'object' && value !== null && !Object.isFrozen(value))
    Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

const isGoAhead = (output: Output): boolean =>
  output.type === 'reply' && !/"continue":false|"block"|"deny"|"defer"/.test(JSON.stringify(output.response));

const AT_WORK = ['starting', 'sent', 'running', 'background', 'checking'];
const moves = new Set<string>();
const paused = new WeakSet<Output>();

/** A move into or out of the phases that are at work is drawn once for them all. */
function noteMove(before: State, after: State) {
  const [earlier, later] = [before, after].map((state) => turnOf(state)?.number);
  const path = [before.phase.name, ...(earlier && later && earlier !== later ? ['idle'] : []), after.phase.name];
  for (const pair of [path.slice(0, 2), path.slice(1)]) {
    const isWithin = pair.every((name) => AT_WORK.includes(name));
    const [from, to] = pair.map((name) => (!isWithin && AT_WORK.includes(name) ? 'AtWork' : name));
    if (to && from !== to) moves.add(`${isWithin ? '    ' : '  '}${from} --> ${to}`);
  }
}

function diagram() {
  const lines = [...moves].sort();
  const within = lines.filter((line) => line.startsWith('    '));
  return [
    '```mermaid',
    'stateDiagram-v2',
    '  state AtWork {',
    ...within,
    '  }',
    ...lines.slice(within.length),
    '```',
  ].join('\n');
}

function play(rules: Rules, picks: number[], context: fc.ContextValue) {
  let state = initialState(rules, initialResumeState({ id: 's' }));
  const inputs: Message[] = [];
  const outputs: Output[] = [];
  const asked = new Set<string>();
  /** The turn that a caller or a timeout has stopped. */
  let stopped: number | undefined;

  function feed(message: Message) {
    const before = turnOf(state)?.number;
    const [next, ...added] = step(frozen(state), { ...message, at: inputs.length, chance: 0 });
    if (['interrupt', 'timedOut', 'close'].includes(message.type) && state.phase.name !== 'suspended') stopped = before;
    if (state.closing || (before !== undefined && before === stopped && turnOf(next)?.number === stopped)) {
      expect(added.filter((output) => isGoAhead(output) || output.type === 'send')).toEqual([]);
    }
    context.log(
      `${'frame' in message ? JSON.stringify(message.frame).slice(0, 90) : 'hook' in message ? message.hook.hook_event_name : message.type} > ${next.phase.name}, ${next.process?.stage}: ${added.map((output) => ('event' in output ? output.event : output).type)}`,
    );
    noteMove(state, next);
    state = next;
    inputs.push(message);
    // A suspension ends the wait of a prompt's caller, and not the prompt.
    if (next.phase.name === 'suspended')
      for (const output of added) if (output.type === 'ended' && output.error) paused.add(output);
    outputs.push(...added);

    for (const { request } of state.approvals) asked.add(request.id);
  }

  for (const [index, pick] of picks.entries()) {
    const source = pick % 97 === 0 ? () => rarely : SOURCES[pick % SOURCES.length]!;
    const choices = [source, fromCli, fromCaller]
      .map((each) => each(state, `#${index}`))
      .find((all) => all.length > 0)!;
    feed(choices[Math.floor(pick / 97) % choices.length]!);
  }
  feed({ type: 'close' });
  for (let left = 50; fromWork(state, '').length > 0; left--) {
    expect(left).toBeGreaterThan(0);
    feed(fromWork(state, 'last')[0]!);
  }
  return { state, inputs, outputs, asked };
}

test('whatever comes: no go-ahead after a stop, one ending for each prompt, each dollar once, each request settled once', async () => {
  const rules = fc.record({
    runId: fc.constant('run'),
    kind: fc.constantFrom('session', 'session', 'duplex'),
    hasTranscript: fc.constantFrom(true, true, false),
    hasProcessPerTurn: fc.boolean(),
    cliRetries: fc.constant(false),
    retry: fc.constantFrom(undefined, { count: 2 }),
  });
  const picks = fc.array(fc.noBias(fc.nat(1_000_000)), { maxLength: 120, size: 'max' });
  const sum = (amounts: number[]) => amounts.reduce((total, usd) => total + usd, 0);

  const property = fc.property(rules, picks, fc.context(), (...given) => {
    const { state, inputs, outputs, asked } = play(...given);
    const events = outputs.flatMap((output) => (output.type === 'event' ? output : []));
    const isStored = state.closing?.keepsStored;
    expect([state.process, isStored ? 'idle' : state.phase.name]).toEqual([undefined, 'idle']);

    for (const { id } of inputs.flatMap((input) => (input.type === 'submit' ? input.prompt : []))) {
      const shown = events.filter(({ event }) => event.type === 'prompt' && event.id === id);
      const hasJoined = shown.some(({ event }) => event.type === 'prompt' && event.joined);
      const endings = outputs.filter((output) => output.type === 'ended' && output.promptId === id);
      const results = events.filter(({ event, promptId }) => event.type === 'result' && promptId === id);
      expect([shown.length, results.length].map((count) => count <= 1)).toEqual([true, true]);
      const final = endings.filter((output) => !paused.has(output));
      if (!hasJoined) expect([endings.length > 0, final.length <= 1]).toEqual([true, true]);
    }

    const spent = inputs.flatMap((input) =>
      input.type === 'cost' || input.type === 'result' ? input.cost.deltaUsd : [],
    );
    const told = events.flatMap(({ event }) => (event.type === 'cost' ? event.deltaUsd : []));
    expect([sum(told), state.costUsd]).toEqual([sum(spent), sum(spent)]);

    for (const id of asked) {
      const settled = events.filter(({ event }) => event.type === 'permission_settled' && event.id === id);
      const isPending = state.approvals.some(({ request, isSettled }) => request.id === id && !isSettled);
      expect([settled.length, isPending && !isStored]).toEqual([isPending ? 0 : 1, false]);
    }
    const replies = outputs.flatMap((output) => (output.type === 'reply' ? output.requestId : []));
    expect(replies).toEqual([...new Set(replies)]);
  });

  fc.assert(property, {
    seed: 13,
    numRuns: 1000,
  });

  // The diagram of the phases is drawn from the moves that were seen here.
  const page = join(ROOT, 'docs/architecture.md');
  await expect(readFileSync(page, 'utf8').replace(/```mermaid[^]*?```/, diagram())).toMatchFileSnapshot(page);
});
