// Steering, restarts and tasks on the fake, in virtual time.
import { concat, concatMap, NEVER, timer } from 'rxjs';
import { expect, test } from 'vitest';
import { allow, ofType, result, toolCalls, turnResults, type ClaudeEvent, type Session } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { at, inVirtualTime, watch } from './support.js';

const after = (ms: number, ...events: ClaudeEvent[]) => timer(ms).pipe(concatMap(() => events));
const stateOf = (session: Session) => watch(session.state$).values[0]!;
const [make, lint] = [build.toolUse('Bash', { command: 'make' }), build.toolUse('Bash', { command: 'lint' })];
const done = build.text('Done.');
const commandsOf = ({ tools }: { tools: { input: Record<string, unknown>; at: number }[] }) =>
  tools.map(({ input, at }) => `${String(input.command)} at ${at}`);

test('a steering prompt joins at the next step, or is the next turn if no step is left', () => {
  const claude = fakeClaude((prompt) =>
    prompt === 'Go' ? concat([make], after(10, build.toolResult(make)), after(10, done)) : [done],
  );
  inVirtualTime(() => {
    const session = claude.session();
    session.submit('Go');
    at(5, () => session.submit('Early', { when: 'next-step' }));
    at(15, () => session.submit('Late', { when: 'next-step' }));
  });
  expect(claude.runs).toMatchObject([
    { prompt: 'Go', joined: [{ prompt: 'Early', at: 10 }] },
    { prompt: 'Late', startedAt: 20, joined: [] },
  ]);
});

test('a drain lets the tool finish, and the resumed run goes on with the same subscription to its script', () => {
  const { claude, first, second } = inVirtualTime(({ cold, expectSubscriptions, flush }) => {
    const script$ = cold('m---r-l-s-d|', {
      m: make,
      r: build.toolResult(make),
      l: lint,
      s: build.toolResult(lint),
      d: done,
    });
    const claude = fakeClaude(script$);
    const first = watch(claude.query('Go'));
    let second: typeof first | undefined;
    at(2, () => claude.drain());
    at(5, () => expect(claude.runs).toMatchObject([{ outcome: 'suspended', endedAt: 4 }]));
    at(7, () => (second = watch(claude.restart().resume(first.error!.sessionId!))));
    expectSubscriptions(script$.subscriptions).toBe('^----------!');
    flush();
    return { claude, first, second };
  });
  expect([first.error?.code, first.endedAt, second?.error, second?.endedAt]).toEqual(['suspended', 4, undefined, 11]);
  expect(claude.runs).toMatchObject([{ outcome: 'completed', attempt: 1, endedAt: 11 }]);
  expect(commandsOf(claude.runs[0]!)).toEqual(['make at 0', 'lint at 7']);
});

test.each([
  ['a drain past its grace', true],
  ['a kill', false],
])('after %s, a call that had started is not run again, and the queue is still there', (_, drains) => {
  const script = concat([make], after(1000, build.toolResult(make), lint, build.toolResult(lint), done));
  const claude = fakeClaude((prompt) => (prompt === 'Go' ? script : [done]));
  const calls: string[] = [];
  inVirtualTime(() => {
    const session = claude.session();
    session.submit('Go');
    session.submit('Then');
    if (drains) at(10, () => claude.drain({ graceMs: 20 }));
    at(50, () => {
      const next = claude.restart().session({ id: session.id });
      expect(stateOf(next)).toMatchObject({ status: 'suspended', queued: [{ content: 'Then' }] });
      expect([claude.runs[0]?.outcome, claude.processes[0]?.endedAt]).toEqual(['suspended', drains ? 30 : 50]);
      next.events$.pipe(toolCalls()).subscribe(({ input }) => calls.push(String(input.command)));
      next.resume();
    });
  });
  expect(claude.runs).toMatchObject([{ outcome: 'completed' }, { prompt: 'Then', outcome: 'completed' }]);
  expect([commandsOf(claude.runs[0]!), calls]).toEqual([['make at 0', 'lint at 1000'], ['lint']]);
});

test('an approval outlives idleMs, a drain and a kill, and each of two calls runs once', () => {
  const asks = [make, lint].map((_, index) => build.permissionRequest('Bash', { command: ['make', 'lint'][index] }));
  const claude = fakeClaude([make, asks[0]!, lint, asks[1]!, build.toolResult(make), build.toolResult(lint), done], {
    idleMs: 1000,
    holdMs: Infinity,
  });
  inVirtualTime(() => {
    let client = claude;
    const { id } = client.session();
    const approve = () => {
      const session = client.session({ id });
      expect(session.respond(stateOf(session).pendingPermissions[0]!.id, allow())).toBe(true);
    };
    client.session({ id }).submit('Go');
    at(2000, () => expect(claude.processes).toMatchObject([{ endedAt: 1000 }]));
    at(3000, () => client.drain());
    at(4000, () => (client = client.restart()));
    at(5000, approve);
    at(5100, () => (client = client.restart()));
    at(6000, approve);
  });
  expect(claude.runs).toMatchObject([{ outcome: 'completed', answers: [{ at: 5000 }, { at: 6000 }] }]);
  expect(commandsOf(claude.runs[0]!)).toEqual(['make at 5000', 'lint at 6000']);
});

test('a script ends when its suspended run is interrupted, and a client is restarted only once', () => {
  const claude = inVirtualTime(({ cold, expectSubscriptions }) => {
    const script$ = cold<ClaudeEvent>('-');
    const claude = fakeClaude(script$);
    const session = claude.session();
    session.submit('Go');
    at(5, () => claude.restart().session({ id: session.id }).interrupt());
    expectSubscriptions(script$.subscriptions).toBe('^----!');
    return claude;
  });
  expect(claude.runs).toMatchObject([{ outcome: 'stopped' }]);
  expect(() => claude.restart()).toThrow('has been restarted');
});

const agent = build.toolUse('Agent', {}, { id: 'agent' });
const delegating = [
  agent,
  build.taskStarted(agent),
  build.toolResult(agent),
  build.text('Started.'),
  build.background(),
];
const inner = build.toolUse('Bash', { command: 'grep' }, { parentId: 'agent' });
const subagentWork = concat(
  after(10, inner, build.cost(0.25), build.toolResult(inner)),
  after(10, build.taskEnded(agent), build.text('Found.')),
);

test('a run waits for a background subagent, whose calls and cost count', () => {
  const claude = fakeClaude(concat(delegating, subagentWork));
  const run = inVirtualTime(() => watch(claude.query('Go').pipe(result())));
  expect(run).toMatchObject({ values: [{ text: 'Found.', costUsd: 0.25 }], endedAt: 20 });
  expect(commandsOf(claude.runs[0]!)).toContain('grep at 10');
});

test('a stop ends a background subagent, and no turn follows', () => {
  const claude = fakeClaude(concat(delegating, subagentWork));
  inVirtualTime(() => at(5, watch(claude.query('Go')).stop));
  expect(claude.runs).toMatchObject([{ outcome: 'stopped', endedAt: 5, tools: [{ name: 'Agent' }] }]);
  expect(claude.processes).toMatchObject([{ endedAt: 5 }]);
});

test("after a drain, the main agent makes the call that a subagent's approval was about", () => {
  const ask = build.permissionRequest('Bash', { command: 'grep' }, { toolUseId: 'grep' });
  const grep = build.toolUse('Bash', { command: 'grep' }, { parentId: 'agent', id: 'grep' });
  const rest = [grep, ask, build.toolResult(grep, 'x'), build.taskEnded(agent), done];
  const claude = fakeClaude([...delegating, ...rest], { onPermission: 'hold' });
  const run = inVirtualTime(({ flush }) => {
    const first = watch(claude.query('Go'));
    at(5, () => claude.drain());
    flush();
    const next = claude.restart({ onPermission: () => allow() });
    return watch(next.resume(first.error!.sessionId!).pipe(result()));
  });
  expect(run.values).toMatchObject([{ text: 'Done.', toolCalls: [{ name: 'Bash', output: 'x' }] }]);
});

test("a session's command prints, outlives its turn and the next, and its end starts a turn", () => {
  const serve = build.toolUse('Bash', { command: 'serve', run_in_background: true });
  const starting = [
    serve,
    build.taskStarted(serve),
    build.toolResult(serve),
    build.taskOutput(serve, 'Up'),
    build.result(),
  ];
  const script = concat(starting, after(5000, build.taskEnded(serve, 'failed'), build.text('It crashed.')));
  const claude = fakeClaude((prompt) => (prompt === 'Serve' ? script : [done]));
  const [turns, outputs] = inVirtualTime(() => {
    const session = claude.session();
    at(0, () => session.submit('Serve'));
    at(100, () => session.submit('Next'));
    return [watch(session.events$.pipe(turnResults())), watch(session.events$.pipe(ofType('task_output')))] as const;
  });
  expect([turns.times, turns.values.at(-1)?.text]).toEqual([[0, 100, 5000], 'It crashed.']);
  expect(outputs.values).toMatchObject([{ output: 'Up' }]);
});

test('a command that the CLI moved to the background fails the run after taskWaitMs', () => {
  const claude = fakeClaude(concat([make, build.taskStarted(make), build.toolResult(make), build.result()], NEVER));
  const run = inVirtualTime(() => watch(claude.query('Go')));
  expect(run).toMatchObject({ error: { code: 'incomplete' }, endedAt: 600_000 });
});

test('an elicitation holds the script until it is answered', () => {
  const answer = { action: 'accept', content: { name: 'Ada' } } as const;
  const onElicitation = () => timer(7).pipe(concatMap(() => [answer]));
  const claude = fakeClaude([build.elicitationRequest('Name?'), done], { onElicitation });
  expect(inVirtualTime(() => watch(claude.query('Go'))).endedAt).toBe(7);
  expect(claude.runs[0]?.elicitations).toEqual([{ message: 'Name?', answer, at: 7 }]);
});

test('a run records its options', async () => {
  const claude = fakeClaude([]);
  const options = { model: 'haiku', effort: 'low', permissionMode: 'acceptEdits', tools: ['Read'] } as const;
  await claude.ask('Go', { ...options, appendSystemPrompt: 'Be brief.' });
  expect(claude.runs[0]?.options).toMatchObject({ ...options, systemPrompt: 'Be brief.' });
});
