import { concat } from 'rxjs';
import { expect, test } from 'vitest';
import { createBudget, ofType, result, turnResults } from 'rxclaude';
import { build } from 'rxclaude/testing';
import { at, inVirtualTime, watch } from '../testing/support.js';
import { standIn, type Cli } from './stand-in.js';

const retry = { initialMs: 10, jitter: 0 };
const DAY_MS = 86_400_000;

/** Runs one query in virtual time. */
function outcomeOf(...[onPrompt, conduct, options]: Parameters<typeof standIn>) {
  return inVirtualTime(() => {
    const { claude, ...seen } = standIn(onPrompt, conduct, options);
    return Object.assign(watch(claude.query('Go')), seen);
  });
}

const typesOf = ({ values }: { values: { type: string }[] }) => values.map(({ type }) => type);

test('a failure dressed as success is an error with its text', () => {
  const dressed = build.result({ text: 'API Error: boom', is_error: true, errors: [], terminal_reason: undefined });
  const { claude } = standIn((cli) => (cli.submit(), cli.finish(dressed)));
  const { values, error } = inVirtualTime(() => watch(claude.query('Go').pipe(result())));
  expect(values).toEqual([]);
  expect(error).toMatchObject({ name: 'ClaudeError', message: expect.stringContaining('API Error: boom') });
});

test.each([
  ['a new frame type', { type: 'tomorrow' }],
  ['noise on stdout', 'Welcome to Claude Code!'],
])('%s is an unknown event, and the run goes on', (_, raw) => {
  const run = outcomeOf((cli) => (cli.write(raw), cli.submit(), cli.write(build.init()), cli.finish()));
  expect(run.values.filter(({ type }) => type === 'unknown')).toMatchObject([{ raw }]);
  expect(run.values).toContainEqual(expect.objectContaining({ type: 'result', result: 'Done' }));
  expect(run.error).toBeUndefined();
});

test('an unreadable result is a protocol error, and the process is ended', () => {
  const run = outcomeOf((cli) => (cli.submit(), cli.finish({ ...build.result(), total_cost_usd: 'free' })));
  expect(run.error).toMatchObject({ code: 'protocol', message: expect.stringContaining('total_cost_usd') });
  expect(run.processes).toMatchObject([{ how: 'closed' }]);
});

test('an unreadable control request gets an error reply, and the run goes on', () => {
  const request = { type: 'control_request', request_id: 'odd', request: { subtype: 'can_use_tool' } };
  const run = outcomeOf((cli) => (cli.submit(), cli.write(request), cli.finish()));
  expect(run.received.map(({ response }) => response)).toContainEqual(
    expect.objectContaining({ subtype: 'error', request_id: 'odd' }),
  );
  expect(typesOf(run)).not.toContain('unknown');
  expect(run.error).toBeUndefined();
});

test.each(['2.1.326', null])('a CLI of version %s is sent no prompt', (version) => {
  const run = outcomeOf((cli) => cli.finish(), { version }, { retry });
  expect(run.error).toMatchObject({ code: 'version', message: expect.stringContaining('2.1.327') });
  expect(typesOf({ values: run.received })).toEqual(['control_request']);
  expect(run.processes).toMatchObject([{ endedAt: 0 }]);
});

test('a request that reaches the model with no go-ahead stops the run', () => {
  const run = outcomeOf((cli) => cli.write(build.system('status', { status: 'requesting' }), build.text('Unasked')));
  expect(run.error).toMatchObject({ code: 'protocol', message: expect.stringContaining('go-ahead') });
  expect(typesOf(run)).not.toContain('assistant');
  expect(run.processes).toMatchObject([{ endedAt: 0 }]);
});

test.each([
  ['lists one more tool', [build.init({ tools: ['Bash'] })]],
  ['sends no init', []],
])('a sealed run whose CLI %s shows none of its output', (_, opening) => {
  const turn = (cli: Cli) => (cli.submit(), cli.write(...opening, build.text('Leaked')), cli.finish());
  const run = outcomeOf(turn, {}, { sealed: true, retry });
  expect(run.error?.code).toBe('unsealed');
  expect(JSON.stringify(run.values)).not.toMatch(/Leaked|Done/);
  expect(run.processes).toHaveLength(1);
});

test.each([
  ['restarts', 0],
  ['is restored', 0.28],
])('a counter that %s in a resumed process counts each dollar once', (_, restoredUsd) => {
  const budget = createBudget();
  const turn = (cli: Cli) => ((cli.totalUsd += cli.index === 0 ? 0.28 : 0.03), cli.submit(), cli.finish());
  const { claude, processes } = standIn(turn, { startingUsd: (index) => index * restoredUsd });
  const session = claude.session({ idleMs: 0, budget });
  const turns = inVirtualTime(() => watch(concat(session.send('a'), session.send('b')).pipe(turnResults())));
  expect(processes).toHaveLength(2);
  expect(turns.values.map(({ costUsd }) => costUsd)).toEqual([0.28, 0.03]);
  expect([budget.spentUsd, watch(session.state$).values[0]?.costUsd]).toEqual([0.31, 0.31]);
});

test.each(['allowed', 'allowed_warning'])('a rate limit that is %s is no error, and no retry', (status) => {
  const notice = build.notice('rate_limit_event', { rate_limit_info: { status, resetsAt: 1000 } });
  const run = outcomeOf((cli) => (cli.submit(), cli.write(notice), cli.finish()), {}, { retry });
  expect(run.error).toBeUndefined();
  expect(typesOf(run).filter((type) => type === 'retry' || type === 'result')).toEqual(['result']);
});

test('a limit that resets in three days is an error with that time, and is not retried', () => {
  const notice = build.notice('rate_limit_event', { rate_limit_info: { status: 'rejected', resetsAt: 3 * 86_400 } });
  const [report, ending] = build.apiFailure('rate_limit');
  const run = outcomeOf((cli) => (cli.submit(), cli.write(notice, report), cli.finish(ending)), {}, { retry });
  expect(run.error).toMatchObject({ code: 'rate_limit', retryAfterMs: 3 * DAY_MS });
  expect(run.error?.message).toContain('1970-01-04');
  expect(run.received.filter(({ type }) => type === 'user')).toHaveLength(1);
});

test('a CLI that ignores an interrupt is killed after 5 s, with its stdin still open', () => {
  const { claude, processes } = standIn((cli) => cli.submit(), { isDeaf: true });
  inVirtualTime(() => at(100, watch(claude.query('Go')).stop));
  expect(processes).toEqual([{ how: 'killed', endedAt: 5100 }]);
});

test('a CLI that hangs after its result is ended, and the query completes', () => {
  const { claude, processes } = standIn((cli) => (cli.submit(), cli.write(build.result())), { isDeaf: true });
  const run = inVirtualTime(() => watch(claude.query('Go').pipe(ofType('result'))));
  expect(run).toMatchObject({ times: [0], endedAt: 7000 });
  expect(run.error).toBeUndefined();
  expect(processes).toEqual([{ how: 'killed', endedAt: 7000 }]);
});

test('a CLI that hangs after a tool result times out, and is ended', () => {
  const call = build.toolUse('Bash');
  const turn = (cli: Cli) => (cli.submit(), cli.write(call, build.toolResult(call)));
  const run = outcomeOf(turn, { isDeaf: true }, { timeoutMs: 1000 });
  expect(run.error?.code).toBe('timeout');
  expect(run.processes).toEqual([{ how: 'killed', endedAt: 6000 }]);
});
