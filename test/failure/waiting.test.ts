// These tests mostly wait, so they run side by side.
import { setTimeout as sleep } from 'node:timers/promises';
import { NEVER } from 'rxjs';
import { allow, createBudget, createClaude, type ClientOptions } from 'rxclaude';
import { test, type TestContext } from 'vitest';
import { startModel, type ModelScript } from 'rxclaude/testing';
import { BINARY, folderWith, MODEL } from '../support/cli.js';
import { bash, outcomeOf, processesIn, subagent } from '../support/client.js';
import { latch, logIn, retriesIn } from './support.js';

/** Long enough that a loaded machine does not trip it by itself. */
const STALL_MS = 6000;
const TOO_LONG_MS = STALL_MS + 1500;

/** `realClaude`, but tied to one test of several that are running. */
async function start({ onTestFinished }: TestContext, script: ModelScript, options?: ClientOptions) {
  const [model, cwd] = [await startModel(script), folderWith()];
  const claude = createClaude({ binary: BINARY, model: MODEL, cwd, env: model.env, stallMs: STALL_MS, ...options });
  onTestFinished(() => claude.close().then(model.close));
  return { claude, model, cwd };
}

test.concurrent("a run waits for admission past the CLI's 30 s for a hook, and past stallMs", async (context) => {
  const budget = createBudget({ usd: 1 });
  const { claude, model } = await start(context, ['Admitted.'], { budget });
  // Until a request has been priced, this leaves room for no other.
  const reservation = budget.admit(MODEL).subscribe();
  const atTheGate = latch();

  const answer = claude.ask('Hi', { hooks: { UserPromptSubmit: [{ hooks: [() => void atTheGate.open()] }] } });
  await atTheGate.opened;
  await sleep(31_000);
  context.expect(model.requests).toEqual([]);
  reservation.unsubscribe();

  context.expect((await answer).text).toBe('Admitted.');
});

const SILENCES: Record<string, ModelScript> = {
  'from the start': () => NEVER,
  'in mid-text': [{ text: 'Never ends', fault: 'hang' }],
  'after a tool': ({ step }) => (step === 0 ? bash('echo') : NEVER),
};

test.concurrent.for(Object.entries(SILENCES))('a model that is silent %s is stalled', async ([, script], context) => {
  const { claude, cwd } = await start(context, script);

  await context.expect(claude.ask('Hi')).rejects.toMatchObject({ code: 'stalled', retryable: true });

  context.expect(processesIn(cwd)).toEqual([]);
});

test.concurrent('the retry option goes on after a stall, and repeats no tool', async (context) => {
  const replies = [bash('echo once >> log'), { text: 'Never ends', fault: 'hang' as const }, 'Awake.'];
  const { claude, cwd } = await start(context, replies, { retry: { initialMs: 0 }, allowedTools: ['Bash'] });

  const { events } = await outcomeOf(claude.query('Hi'));

  context.expect(retriesIn(events)).toMatchObject([{ code: 'stalled' }]);
  context.expect(events.filter(({ type }) => type === 'result')).toMatchObject([{ result: 'Awake.' }]);
  context.expect(logIn(cwd)).toEqual(['once']);
});

const slowCommand = bash(`sleep ${TOO_LONG_MS / 1000} && touch slept`);
const SLOW: Record<string, [ModelScript, ClientOptions?]> = {
  'a slow tool': [[slowCommand, 'Done.'], { allowedTools: ['Bash'] }],
  'a slow subagent': [[subagent('Wait', false), slowCommand, 'Waited.', 'Done.'], { allowedTools: ['Bash'] }],
  'a slow approval': [[bash('touch file'), 'Done.'], { onPermission: () => sleep(TOO_LONG_MS, allow()) }],
  // `ask` has partial messages off.
  'a long answer': [[{ text: `${'word '.repeat(TOO_LONG_MS / 250)}Done.`, wordDelayMs: 250 }]],
  "the CLI's wait before a retry": [[{ status: 429, headers: { 'retry-after': '8' } }, 'Done.']],
};

test.concurrent.for(Object.entries(SLOW))('%s is no stall', async ([, [script, options]], context) => {
  const { claude } = await start(context, script, options);
  const began = Date.now();

  const { text } = await claude.ask('Hi');

  context.expect(text).toMatch(/Done\.$/);
  context.expect(Date.now() - began).toBeGreaterThan(TOO_LONG_MS);
});
