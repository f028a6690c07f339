import { readdirSync } from 'node:fs';
import { createBudget, defineTool, result, takeWhileUnderBudget, type HookInput } from 'rxclaude';
import { lastValueFrom, NEVER } from 'rxjs';
import { expect, expectTypeOf, test, vi } from 'vitest';
import * as z from 'zod';
import { bash, realClaude, subagent } from '../support/client.js';

const call = (name: string, input: object) => ({ name: `mcp__host__${name}`, input });
const output = (input: object) => ({ tools: [{ name: 'StructuredOutput', input }] });

const add = defineTool({
  name: 'add',
  description: 'Adds two numbers',
  input: z.object({ a: z.number(), b: z.number() }),
  run: async ({ a, b }) => {
    if (b === 13) throw new Error('Unlucky');
    return { sum: a + b };
  },
});

test('a host tool runs unasked, and a throw or a bad input goes back to the model', async () => {
  const tools = [call('add', { a: 1, b: 2 }), call('add', { a: 1, b: 13 }), call('add', { a: 'one', b: 2 })];
  const { claude, model } = await realClaude([{ tools }, 'Three.'], { hostTools: [add] });

  const { toolCalls } = await claude.ask('Add');

  expect(model.requests[0]?.tools).toContain(add.toolName);
  expect(toolCalls).toMatchObject([
    { output: '{"sum":3}', isError: false },
    { output: expect.stringContaining('Unlucky'), isError: true },
    { output: expect.stringMatching(/a.*number/s), isError: true },
  ]);
});

test("a host tool's signal fires when the run is stopped", async () => {
  const signals: AbortSignal[] = [];
  const run = (_: unknown, { signal }: { signal: AbortSignal }) => new Promise(() => signals.push(signal));
  const wait = defineTool({ name: 'wait', description: 'Waits', input: z.object({}), run });
  const { claude, model } = await realClaude(() => ({ tools: [call('wait', {})] }), { hostTools: [wait] });
  const running = claude.query('Wait').subscribe();
  await expect.poll(() => signals).toMatchObject([{ aborted: false }]);

  running.unsubscribe();

  expect(signals[0]?.aborted).toBe(true);
  await claude.close();
  expect(model.requests).toHaveLength(1);
});

test('a model that keeps asking past maxToolCalls runs no more tools, and is stopped', async () => {
  const { claude, cwd } = await realClaude(({ index }) => bash(`touch ${index}`), { allowedTools: ['Bash'] });

  await expect(claude.ask('Loop', { maxToolCalls: 2 })).rejects.toMatchObject({ code: 'max_turns', toolsRan: true });

  expect(readdirSync(cwd)).toEqual(['0', '1']);
});

test("a client's hooks and a query's both run, and can change or refuse a call", async () => {
  const seen: HookInput<'PostToolUse'>[] = [];
  const { claude, model, cwd } = await realClaude(
    [bash('touch first'), bash('touch second'), bash('touch third'), 'Done.'],
    {
      allowedTools: ['Bash'],
      hooks: { PostToolUse: [{ hooks: [(input) => void seen.push(input)] }] },
    },
  );

  await claude.ask('Go', {
    hooks: {
      PreToolUse: [
        {
          matcher: 'Bash',
          hooks: [
            async ({ tool_input: { command } }) => {
              if (command === 'touch third') throw new Error('A broken guard');
              if (command === 'touch first')
                return { hookSpecificOutput: { updatedInput: { command: 'touch changed' } } };
              return { hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'Not that' } };
            },
          ],
        },
      ],
    },
  });

  expect(readdirSync(cwd)).toEqual(['changed']);
  expect(seen).toMatchObject([{ tool_name: 'Bash', tool_input: { command: 'touch changed' } }]);
  expect(model.requests[2]?.toolResults[0]?.text).toContain('Not that');
});

test('a prompt that a hook refuses is blocked, with the reason', async () => {
  const { claude, model } = await realClaude([], {
    hooks: { UserPromptSubmit: [{ hooks: [() => ({ decision: 'block', reason: 'No secrets here' })] }] },
  });

  await expect(claude.ask('Hi')).rejects.toMatchObject({
    code: 'blocked',
    message: expect.stringMatching(/No secrets/),
  });

  expect(model.requests).toEqual([]);
});

test('a schema gives a typed, validated output, also when its root is no object', async () => {
  const { claude } = await realClaude([output({ name: ' Ada ' }), output({ value: [1, 2] })]);

  const person = await claude.ask('Who?', { schema: z.object({ name: z.string().trim() }) });
  const numbers = await claude.ask('Which?', { schema: z.array(z.number()).refine(async () => true) });

  expectTypeOf(person.output).toEqualTypeOf<{ name: string }>();
  expect([person.output, numbers.output, person.costUsd]).toEqual([{ name: 'Ada' }, [1, 2], 0.003]);
});

test.for([
  ['missing', 'Just words.', /without one/],
  ['invalid', output({ n: 3 }), /n: must be even/],
  ['never of the right shape', output({ n: 'three' }), /structured output/i],
] as const)('an output that is %s is a schema error', async ([, reply, message]) => {
  const { claude } = await realClaude(() => reply);
  const schema = z.object({ n: z.number().refine((n) => n % 2 === 0, 'must be even') });

  await expect(claude.ask('Give', { schema })).rejects.toMatchObject({
    code: 'schema',
    message: expect.stringMatching(message),
  });
});

test.for(['Stop', 'PostToolUse'])('a %s hook can run a query on the same budget', async (event) => {
  const budget = createBudget({ usd: 0.007 });
  const { claude } = await realClaude([output({ n: 1 }), 'Approved.'], { budget });
  const judge = async () => void (await claude.ask('Judge'));
  const run$ = claude.query('Give', { schema: z.object({ n: z.number() }), hooks: { [event]: [{ hooks: [judge] }] } });

  const answer = await lastValueFrom(run$.pipe(result()));

  expect([answer.output, answer.costUsd, budget.spentUsd]).toEqual([{ n: 1 }, 0.003, 0.006]);
});

test('a Stop hook leaves the answer that crosses a cap whole, and its cost counted once', async () => {
  const budget = createBudget({ usd: 0.001 });
  const slow = () => expect.poll(() => budget.spentUsd).toBeGreaterThan(0);
  const { claude } = await realClaude(['Paid for.'], { budget, hooks: { Stop: [{ hooks: [slow] }] } });

  const answer = await lastValueFrom(claude.query('Hi').pipe(takeWhileUnderBudget(budget), result()));

  expect([answer.text, answer.costUsd, budget.spentUsd]).toEqual(['Paid for.', 0.003, 0.003]);
});

test.for(['Stop', 'SubagentStop'])('%s hooks that make the model go on are held to the budget', async (event) => {
  const goOn = () => ({ decision: 'block', reason: 'More' });
  const { claude, model } = await realClaude(({ index }) => (index ? 'Done.' : subagent('Help', false)), {
    budget: createBudget({ usd: 0.011 }),
    hooks: { [event]: [{ hooks: [goOn, goOn] }] },
  });

  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'budget', costUsd: 0.012 });

  expect(model.requests).toHaveLength(4);
});

test('a Stop hook that objects to a structured output fails the turn, since the CLI would not go on', async () => {
  const { claude } = await realClaude(({ step }) => (step === 0 ? 'Not yet.' : output({ n: 1 })));
  const objection = { decision: 'block' as const, reason: 'The tests fail' };
  const ask = (hook: () => object) =>
    claude.ask('Give', { schema: z.object({ n: z.number() }), hooks: { Stop: [{ hooks: [hook] }] } });
  const objections = [objection];

  await expect(ask(() => objection)).rejects.toMatchObject({
    code: 'blocked',
    message: expect.stringContaining('The tests fail'),
  });
  expect((await ask(() => objections.shift() ?? {})).output).toEqual({ n: 1 });
});

test('a schema that never answers does not hold up a stop, and can start a run of its own', async () => {
  const { claude } = await realClaude([output({ n: 1 }), 'Checked.'], { maxProcesses: 1 });
  const stop = new AbortController();
  let checking: Promise<unknown> | undefined;
  const schema = z.object({ n: z.number() }).refine(async () => {
    checking ??= claude.ask('Check');
    await checking;
    stop.abort();
    return new Promise(() => {});
  });

  await expect(claude.ask('Give', { schema, signal: stop.signal })).rejects.toMatchObject({
    code: 'aborted',
    costUsd: 0.003,
  });
});

test.for(['PreToolUse', 'PostToolBatch', 'Stop'])(
  'a turn that a %s hook stops fails with its reason',
  async (event) => {
    const stop = () => {
      if (event === 'PostToolBatch') throw new Error('Not today');
      return { continue: false, stopReason: 'Not today' };
    };
    const { claude } = await realClaude([bash('echo a'), 'Done.'], { hooks: { [event]: [{ hooks: [stop] }] } });

    await expect(claude.ask('Go')).rejects.toMatchObject({
      code: 'blocked',
      message: expect.stringMatching(/Not today/),
    });
  },
);

test('a budget that throws when it is charged stops the run, with that error', async () => {
  const budget = createBudget();
  vi.spyOn(budget, 'charge').mockImplementation(() => {
    throw new Error('The ledger is down');
  });
  const { claude, model } = await realClaude(() => bash('echo a'), { budget });

  await expect(claude.ask('Go')).rejects.toMatchObject({ message: 'The ledger is down', costUsd: 0.003 });

  expect(model.requests).toHaveLength(1);
});

test('a PostToolBatch hook that takes too long blocks, and the CLI does not crash', async () => {
  const { claude } = await realClaude([bash('ls'), 'Done.']);
  const hooks = { PostToolBatch: [{ timeout: 0.1, hooks: [() => NEVER] }] };

  await expect(claude.ask('Go', { hooks })).rejects.toMatchObject({
    code: 'blocked',
    message: expect.stringContaining('0.1 s'),
  });
});

test('a stderr callback that throws fails its own run, and not the host', async () => {
  const { claude } = await realClaude([]);
  const stderr = () => {
    throw new Error('Broken logger');
  };

  await expect(claude.ask('Go', { resume: crypto.randomUUID(), stderr })).rejects.toThrow(/Broken logger/);
});

test("a session that is opened again checks with the latest caller's refinements, and obeys its signal", async () => {
  const greet = (user: string) =>
    defineTool({
      name: 'greet',
      description: 'Greets',
      input: z.object({ who: z.string().refine((who) => who === user) }),
      run: () => ({ content: [] }),
    });
  const { claude } = await realClaude([{ tools: ['ada', 'bob'].map((who) => call('greet', { who })) }, 'Done.']);
  const leaving = new AbortController();
  const { id } = claude.session({ hostTools: [greet('ada')] });
  const session = claude.session({ id, hostTools: [greet('bob')], signal: leaving.signal });

  const { toolCalls } = await lastValueFrom(session.send('Go').pipe(result()));
  leaving.abort();

  expect(toolCalls).toMatchObject([{ isError: true }, { isError: false, output: '{"content":[]}' }]);
  await expect(lastValueFrom(session.send('Again'))).rejects.toMatchObject({ code: 'aborted' });
});
