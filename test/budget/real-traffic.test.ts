// Requests that differ widely, and those that follow no prompt or tool. Each case is judged by what the model sent.
import { lastValueFrom } from 'rxjs';
import { allow, createBudget, result, slash, type Budget, type ClientOptions, type QueryOptions } from 'rxclaude';
import type { ModelMessage, ModelRequest } from 'rxclaude/testing';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { latch } from '../failure/support.js';
import { folderWith } from '../support/cli.js';
import { all, bash, outcomeOf, realClaude, subagent } from '../support/client.js';

const DOLLARS_PER_MILLION: Record<string, [input: number, output: number]> = {
  'claude-haiku-5-5': [0.1, 0.5],
  'claude-sonnet-4-6': [3, 15],
  'claude-opus-5-6': [4, 20],
  'claude-fable-5-2': [8, 40],
};

type Reply = ModelMessage & { readonly outputTokens?: number; readonly inputTokens?: number };

/** A client under a cap, whose model streams a word for each 10 tokens and keeps its own bill. */
async function capped(usd: number, script: (request: ModelRequest) => Reply | Promise<Reply>, more?: ClientOptions) {
  const budget = createBudget({ usd });
  const bill: number[] = [];
  const client = await realClaude(
    async (request) => {
      const { inputTokens = 500, outputTokens = 100, ...reply } = await script(request);
      const [input, output] = DOLLARS_PER_MILLION[request.model]!;
      bill.push((inputTokens * input + outputTokens * output) / 1e6);
      return { text: 'word '.repeat(outputTokens / 10), usage: { inputTokens, outputTokens }, ...reply };
    },
    { budget, ...more },
  );
  function expectOneRequestPastTheCap() {
    const billedUsd = bill.reduce((sum, each) => sum + each);
    expect(billedUsd).toBeGreaterThanOrEqual(usd);
    expect(billedUsd).toBeLessThan(usd + Math.max(...bill));
    expect(budget.spentUsd).toBeCloseTo(billedUsd, 9);
  }
  return { ...client, budget, expectOneRequestPastTheCap };
}

const eight = <T>(make: () => T) => Array.from({ length: 8 }, make);
const codesOf = async (runs: Promise<unknown>[]) =>
  new Set(await Promise.all(runs.map((run) => run.catch((error) => error.code))));
const stopHook = (command: string) => ({ settings: { hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } } });

test('8 runs whose first requests are cheap and whose next ones are dear', async () => {
  const script = ({ step }: ModelRequest) => ({ ...bash('echo again'), outputTokens: step === 0 ? 100 : 6500 });
  const { claude, expectOneRequestPastTheCap } = await capped(0.25, script);

  expect(await codesOf(eight(() => claude.ask('Loop')))).toEqual(new Set(['budget']));

  expectOneRequestPastTheCap();
});

// At the main agent's prices, the cap has room for all eight at once.
test.for(['its call', 'its definition', 'the environment'])(
  '8 subagents on a dearer model, named in %s',
  async (by) => {
    const input = { description: 'Help', prompt: 'Help', subagent_type: 'helper', run_in_background: false };
    const call = { name: 'Agent', input: { ...input, ...(by === 'its call' && { model: 'fable' }) } };
    const helper = { description: 'Helps', prompt: 'Help.', ...(by === 'its definition' && { model: 'fable' }) };
    const { claude, model, expectOneRequestPastTheCap } = await capped(
      0.8,
      ({ prompts }) =>
        prompts[0] === 'Help' ? { ...bash('echo again'), inputTokens: 30_000 } : { tools: eight(() => call) },
      {
        model: 'haiku',
        maxOutputTokens: 200,
        agents: { helper },
        env: by === 'the environment' ? { CLAUDE_CODE_SUBAGENT_MODEL: 'fable' } : {},
      },
    );

    await expect(claude.ask('Delegate')).rejects.toMatchObject({ code: 'budget' });

    expect(model.requests.at(-1)?.model).toBe('claude-fable-5-2');
    expectOneRequestPastTheCap();
  },
);

test('8 sessions after setModel to a dearer model', async () => {
  const script = ({ step }: ModelRequest) => (step === 0 ? {} : { ...bash('echo again'), outputTokens: 2000 });
  const { claude, expectOneRequestPastTheCap } = await capped(0.2, script, { model: 'haiku', maxOutputTokens: 2000 });
  const sessions = eight(() => claude.session());
  await Promise.all(sessions.map((session) => lastValueFrom(session.send('Hi'))));
  await Promise.all(sessions.map((session) => session.setModel('fable')));

  expect(await codesOf(sessions.map((session) => lastValueFrom(session.send('Loop'))))).toEqual(new Set(['budget']));

  expectOneRequestPastTheCap();
});

test.for(['at once', 'slowly'])('a Stop hook in settings that keeps the turn going, and answers %s', async (pace) => {
  const hook = stopHook(`${pace === 'slowly' ? 'sleep 0.2;' : ''} echo More >&2; exit 2`);
  const { claude, expectOneRequestPastTheCap } = await capped(0.005, () => ({}), hook);

  expect(await codesOf([claude.ask('One'), claude.ask('Two')])).toEqual(new Set(['budget']));

  expectOneRequestPastTheCap();
});

test('an answer that crosses the cap is kept where a Stop hook in settings lets it be', async () => {
  const { claude } = await capped(0.001, () => ({ text: 'Paid for.' }), stopHook('true'));

  await expect(claude.ask('Hi')).resolves.toMatchObject({ text: 'Paid for.', costUsd: 0.003 });
});

// Each search is a request of its own, and the CLI runs them side by side.
test.for<[string, number, ClientOptions]>([
  ['that are allowed beforehand', 0.01, { allowedTools: ['WebSearch'] }],
  ['that a policy allows, after the response that crossed the cap', 0.001, { onPermission: () => allow() }],
])('8 web searches %s', async ([, usd, options]) => {
  const tools = eight(() => ({ name: 'WebSearch', input: { query: 'nothing' } }));
  const { claude, expectOneRequestPastTheCap } = await capped(usd, ({ index }) => (index === 0 ? { tools } : {}), {
    ...options,
    tools: ['WebSearch'],
  });

  await expect(claude.ask('Search')).rejects.toMatchObject({ code: 'budget' });

  expectOneRequestPastTheCap();
});

test("a search's hooks can start runs on a budget that has room for one request at a time", async () => {
  const tools = [{ name: 'WebSearch', input: { query: 'nothing' } }];
  const { claude, model } = await capped(0.1, ({ index }) => (index === 0 ? { tools } : {}));
  const judge = [{ hooks: [async () => void (await claude.ask('Judge'))] }];

  const hooks = { PreToolUse: judge, PostToolUse: judge };
  await claude.ask('Search', { tools: ['WebSearch'], allowedTools: ['WebSearch'], hooks });

  expect(model.requests).toHaveLength(5);
});

test('fast mode in the settings is reserved for from the first request', async () => {
  const budget = createBudget();
  const admit = vi.spyOn(budget, 'admit');
  const { claude } = await realClaude(() => 'Hi', { model: 'opus', budget });
  await claude.ask('Hi');
  await claude.ask('Hi', { settings: { fastMode: true } });

  const [plain, fast] = admit.mock.calls.map(([, claim]) => claim!.maxUsd);
  expect(fast! / plain!).toBeCloseTo(6, 1);
});

test('the reminder to give structured output', async () => {
  const { claude, expectOneRequestPastTheCap } = await capped(0.001, () => ({}));

  await expect(claude.ask('Hi', { schema: z.object({ n: z.number() }) })).rejects.toMatchObject({ code: 'budget' });

  expectOneRequestPastTheCap();
});

test('the request after an automatic summary', async () => {
  const replies = [bash('echo 1'), { ...bash('echo 2'), inputTokens: 190_000 }, { text: '<summary>Two.</summary>' }];
  const { claude, model, expectOneRequestPastTheCap } = await capped(0.576, ({ index }) => replies[index] ?? {});

  await expect(claude.ask('Work')).rejects.toMatchObject({ code: 'budget' });

  expect(model.requests).toHaveLength(3);
  expectOneRequestPastTheCap();
});

// The CLI makes these unasked. The model never answers one, so the run can end only by being stopped.
test.for<[string, Reply]>([
  ['the rest of a reply that reached its limit', { stopReason: 'max_tokens' }],
  ['the repeat after a refusal', { stopReason: 'refusal' }],
  ['the repeat of a stream that was cut', { fault: 'cut' }],
])('%s is stopped when nothing is left, and goes on when something is', async ([, first]) => {
  const spent = await capped(0.001, ({ index }) => (index === 0 ? first : new Promise(() => {})));
  const roomy = await capped(0.01, ({ index }) => (index === 0 ? first : { text: 'Done.' }));

  const [stopped, finished] = await Promise.all([outcomeOf(spent.claude.query('Hi')), roomy.claude.ask('Hi')]);

  expect([stopped.error?.code, finished.text]).toEqual(['budget', expect.stringContaining('Done.')]);
  expect(spent.budget.spentUsd).toBeLessThanOrEqual(0.003);
});

test.for([false, true])("so is the rest of a subagent's reply (background: %s)", async (inBackground) => {
  const { claude } = await capped(0.02, ({ prompts, step }) => {
    if (prompts[0] !== 'Talk') return step === 0 ? subagent('Talk', inBackground) : {};
    return step === 0 ? { stopReason: 'max_tokens', outputTokens: 2000 } : new Promise(() => {});
  });

  const { events, error } = await outcomeOf(claude.query('Delegate'));

  expect(error?.code).toBe('budget');
  expect(events.some((event) => event.type === 'assistant' && event.parent_tool_use_id)).toBe(inBackground);
});

test("a budget adds none of a subagent's text to the events", async () => {
  const { claude } = await realClaude(({ prompts, step }) => {
    if (prompts[0] !== 'Talk') return step === 0 ? subagent('Talk', false) : 'Done.';
    return (
      [
        { thinking: 'Hm.', text: 'First', ...bash('echo 1') },
        { text: 'On', stopReason: 'max_tokens' },
      ][step] ?? 'End.'
    );
  });
  const subagentFrames = async (options: QueryOptions) =>
    (await all(claude.query('Delegate', options))).flatMap((event) =>
      (event.type === 'assistant' || event.type === 'user') && event.parent_tool_use_id ? event.type : [],
    );

  const plain = await subagentFrames({});

  expect(await subagentFrames({ budget: createBudget() })).toEqual(plain);
  expect(await subagentFrames({ budget: createBudget(), forwardSubagentText: true })).not.toEqual(plain);
});

test('far from the cap, first requests go side by side, and one that is stuck holds up no other', async () => {
  const together = latch();
  let arrived = 0;
  const { claude, model } = await capped(20, async ({ prompts, step }) => {
    if (prompts[0] === 'Stuck') return { fault: 'hang' };
    if (++arrived === 2) together.open();
    await together.opened;
    return step === 0 ? bash('echo 1') : { text: 'Done.' };
  });
  const stuck = claude.query('Stuck').subscribe();
  await expect.poll(() => model.requests.length).toBe(1);

  const answers = await Promise.all(['One', 'Two'].map((prompt) => lastValueFrom(claude.query(prompt).pipe(result()))));
  stuck.unsubscribe();

  expect(answers.map(({ text }) => text)).toEqual(['Done.', 'Done.']);
});

test("a Stop hook in a subagent's own file", async () => {
  const hooks = JSON.stringify(stopHook('exit 2').settings.hooks);
  const configDir = folderWith({
    'agents/dogged.md': `---\nname: dogged\ndescription: Goes on\nhooks: ${hooks}\n---\nWork`,
  });
  const delegate = {
    tools: [
      {
        name: 'Agent',
        input: { description: 'Help', prompt: 'Look', subagent_type: 'dogged', run_in_background: false },
      },
    ],
  };
  const { claude, expectOneRequestPastTheCap } = await capped(0.008, ({ index }) => (index === 0 ? delegate : {}), {
    configDir,
  });

  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'budget' });
  expectOneRequestPastTheCap();
});

test.for([
  ['a slash command', slash('dear'), ''],
  ['a fork that the model calls', 'Go', 'context: fork\n'],
] as const)('8 runs of a skill on a dearer model, as %s', async ([, prompt, more]) => {
  const configDir = folderWith({ 'skills/dear/SKILL.md': `---\ndescription: Dear\nmodel: fable\n${more}---\nWork` });
  const script = ({ model }: ModelRequest) =>
    model.includes('fable')
      ? { outputTokens: 2000, wordDelayMs: 2 }
      : { tools: [{ name: 'Skill', input: { skill: 'dear' } }] };
  const options = { configDir, model: 'haiku', maxOutputTokens: 2000, allowedTools: ['Skill'] };
  const { claude, expectOneRequestPastTheCap } = await capped(0.3, script, options);

  expect(await codesOf(eight(() => claude.ask(prompt)))).toContain('budget');
  expectOneRequestPastTheCap();
});

test.for<[string, number, string, number[]]>([
  ['one skill', 1, '', [0, 1, 0]],
  ['two skills', 2, '', [0, 2, 0]],
  // The second and third claims are its subagent's: the request, and room for one more at its end.
  ['a skill that forks', 1, 'context: fork\n', [0, 1, 0, 1, 0]],
])('the request after %s reserves 200,000 tokens for each', async ([, count, more, expected]) => {
  const configDir = folderWith({ 'skills/help/SKILL.md': `---\ndescription: Helps\n${more}---\nWork` });
  const inner = createBudget({ usd: 1000 });
  const claimsUsd: number[] = [];
  const budget: Budget = {
    ...inner,
    admit: (model, claim) => (claimsUsd.push(claim!.maxUsd), inner.admit(model, claim)),
  };
  const skills = { tools: Array(count).fill({ name: 'Skill', input: { skill: 'help' } }) };
  const script = [skills, ...(more ? ['Worked.'] : []), bash('pwd'), 'Done.'];
  const { claude } = await realClaude(script, { configDir, budget, maxOutputTokens: 1000, allowedTools: ['Skill'] });

  await claude.ask('Go');

  // On the dearest model, 200,000 tokens that are written to the cache cost $6.
  expect(claimsUsd.map((usd) => Math.floor(usd / 6))).toEqual(expected);
});
