import { readdirSync } from 'node:fs';
import { defineTool, type HookInput } from 'rxclaude';
import { expect, expectTypeOf, test } from 'vitest';
import * as z from 'zod';
import { bash, realClaude } from '../support/client.js';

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
