import { expect, test } from 'vitest';
import { build } from 'rxclaude/testing';
import { atGate, maxUsdOf, NO_FORECAST, withResult, withSummary } from '../../src/connection/forecast.js';
import { MAIN } from '../../src/connection/request-signs.js';
import type { Options } from '../../src/options/options.js';

const catalog = {
  models: [
    { value: 'sonnet', resolvedModel: 'claude-sonnet-5-6', description: 'Efficient · $2/$10 per Mtok' },
    { value: 'opus', resolvedModel: 'claude-opus-5-6', description: 'Complex · $4/$20 per Mtok' },
    { value: 'haiku', resolvedModel: 'claude-haiku-5-5', description: '$0.10/$0.50 per Mtok ($0.50/$2.50 over 100k)' },
  ],
  agents: [{ name: 'plain' }],
};

/** With what the CLI may add, the request has 20,000 tokens of input. */
const on = (model: string) => withSummary({ ...NO_FORECAST, catalog }, { model, totalTokens: 8000 }, {});

test.for<[string, Options, number]>([
  ['claude-sonnet-5-6', {}, 1.36],
  ['claude-sonnet-5-6[1m]', { maxOutputTokens: 1000 }, 0.09],
  ['sonnet', { maxOutputTokens: 1000, extraBody: { max_tokens: 2000 } }, 0.1],
  ['sonnet', { maxOutputTokens: 1000, fallbackModel: ['haiku', 'opus'] }, 0.18],
  ['haiku', { maxOutputTokens: 1000 }, 0.0225],
  ['us.anthropic.claude-opus-4-6-v1', { maxOutputTokens: 1000 }, 0.225],
  ['claude-opus-4-1', { maxOutputTokens: 1000 }, 0.675],
  ['unheard-of', { maxOutputTokens: 1000 }, 0.675],
])('a request to %s with %o reserves $%d', ([model, options, usd]) => {
  expect(maxUsdOf(on(model), MAIN, options)).toBeCloseTo(usd, 9);
});

test.for<[object, number]>([
  [{ multiplier: 2 }, 2.72],
  [{ multiplier: 0.5, overrides: { 'claude-sonnet-5-6': { input: 1, output: 1 } } }, 1.36],
  [{ overrides: { 'us.anthropic.claude-sonnet-5-6-v1': { input: 2, output: 20 } } }, 2.64],
])("an organisation's rates of %o make that $%d", ([modelPricing, usd]) => {
  expect(maxUsdOf({ ...on('sonnet'), rates: { modelPricing } }, MAIN, {})).toBeCloseTo(usd, 9);
});

test("a subagent that the CLI did not list is taken for the dearest, and one with no model for its parent's", () => {
  const place = { session_id: '', transcript_path: '', cwd: '', agent_id: 'a' };
  const maxUsd = (agent_type: string) =>
    maxUsdOf(atGate(on('sonnet'), { ...place, hook_event_name: 'SubagentStart', agent_type }), 'a', {});
  expect(maxUsd('added-later') / maxUsd('plain')).toBeCloseTo(7.5, 9);
});

test('a result that shows a higher rate raises the reservations for that model, and a lower one leaves them', () => {
  const tokens = { inputTokens: 0, outputTokens: 1000, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 };
  const after = (costUSD: number) =>
    withResult(on('sonnet'), build.result({ modelUsage: { 'claude-sonnet-5-6': { ...tokens, costUSD } } }));
  expect([0.03, 0.005].map((usd) => maxUsdOf(after(usd), MAIN, {}).toFixed(2))).toEqual(['4.08', '1.36']);
});
