import { randomUUID } from 'node:crypto';
import { inspect } from 'node:util';
import { ClaudeError, deny, type ClientOptions, type ErrorCode, type QueryOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import { z } from 'zod';
import type { ModelReply } from 'rxclaude/testing';
import { bash, outcomeOf, processesIn, realClaude } from '../support/client.js';
import { call } from './support.js';

/** It has no telltale shape, so it is masked only if the library knows its value. */
const KEY = 'plain-looking-credential';
const failure = (status: number, words = 'No'): ModelReply => ({ status, message: `${words} (key ${KEY})` });
const stop = [{ hooks: [() => ({ continue: false, stopReason: 'Not today' })] }];

interface Row {
  reply?: ModelReply;
  options?: QueryOptions;
  code: ErrorCode;
  says: RegExp;
  retryable?: boolean;
  paid?: boolean;
}

// prettier-ignore
const ROWS: Record<string, Row> = {
  '401': { reply: failure(401), code: 'auth', says: /claude auth login/ },
  '403': { reply: failure(403), code: 'auth', says: /403/ },
  'no credentials': { options: { env: { ANTHROPIC_API_KEY: undefined } }, code: 'auth', says: /claude auth login/ },
  '400': { reply: failure(400, 'Odd field'), code: 'invalid_request', says: /Odd field/ },
  'no credit': { reply: failure(400, 'Your credit balance is too low'), code: 'billing', says: /credit balance/i },
  'a long prompt': { reply: failure(400, 'prompt is too long: 9 tokens > 8 maximum'), code: 'invalid_request', says: /too long/ },
  'an unknown model': { reply: failure(404), code: 'invalid_request', says: /model/ },
  '413': { reply: failure(413), code: 'invalid_request', says: /too large/ },
  '429': { reply: failure(429), code: 'rate_limit', says: /429/, retryable: true },
  '500': { reply: failure(500), code: 'server', says: /500/, retryable: true },
  '529': { reply: failure(529), code: 'overloaded', says: /529/, retryable: true },
  'a cut stream': { reply: { text: 'Half of it', fault: 'cut' }, code: 'network', says: /connection/i, retryable: true, paid: true },
  'a refusal': { reply: { text: 'No.', stopReason: 'refusal' }, code: 'blocked', says: /./, paid: true },
  'max_tokens': { reply: { text: 'On and on', stopReason: 'max_tokens' }, code: 'incomplete', says: /output token/, paid: true },
  'maxTurns': { reply: bash('echo'), options: { maxTurns: 1 }, code: 'max_turns', says: /Raise maxTurns/, paid: true },
  'maxBudgetUsd': { reply: bash('echo'), options: { maxBudgetUsd: 0.001 }, code: 'budget', says: /0\.001/, paid: true },
  'a schema that is missed': { reply: call('StructuredOutput', { n: 'one' }), options: { schema: z.object({ n: z.number() }) }, code: 'schema', says: /structured output/, paid: true },
  'an interrupt': { reply: bash('touch file'), options: { onPermission: () => deny('No', { interrupt: true }) }, code: 'aborted', says: /interrupted/, paid: true },
  'a PostToolBatch stop': { reply: bash('echo'), options: { hooks: { PostToolBatch: stop } }, code: 'blocked', says: /Not today/, paid: true },
  'a UserPromptSubmit stop': { options: { hooks: { UserPromptSubmit: stop } }, code: 'blocked', says: /Not today/ },
  'an unknown id to resume': { options: { resume: randomUUID() }, code: 'invalid_options', says: /No conversation found/ },
  'an unknown flag': { options: { args: ['--no-such-flag'] }, code: 'invalid_options', says: /--no-such-flag/ },
};

async function errorOf(reply: ModelReply, options: QueryOptions = {}, defaults: ClientOptions = { apiRetries: 0 }) {
  const { claude, model, cwd } = await realClaude(() => reply, { ...defaults, env: { ANTHROPIC_API_KEY: KEY } });
  const error: unknown = await claude.ask('Hi', options).catch((error: unknown) => error);
  expect(error).toBeInstanceOf(ClaudeError);
  expect(inspect(error, { depth: null })).not.toContain(KEY);
  expect(processesIn(cwd)).toEqual([]);
  return { error: error as ClaudeError, model };
}

test.for(Object.entries(ROWS))('%s', async ([, { reply = 'Unwanted.', options, code, says, retryable, paid }]) => {
  const { error } = await errorOf(reply, options);

  expect(error).toMatchObject({ code, retryable: !!retryable, message: expect.stringMatching(says) });
  expect(error.costUsd! > 0).toBe(!!paid);
});

test('a refused connection', async () => {
  const { claude, model } = await realClaude([], { apiRetries: 0 });
  const closing = [{ hooks: [() => model.close()] }];

  const { error } = await outcomeOf(claude.query('Hi', { hooks: { UserPromptSubmit: closing } }));

  expect(error).toMatchObject({
    code: 'network',
    retryable: true,
    message: expect.stringMatching(/ANTHROPIC_BASE_URL/),
  });
});

test('a session id that is in use', async () => {
  const { claude } = await realClaude(() => 'Noted.');
  const { sessionId } = await claude.ask('One');

  const { error } = await outcomeOf(claude.query('Two', { sessionId }));

  expect(error).toMatchObject({
    code: 'invalid_options',
    exitCode: 1,
    stderr: expect.stringMatching(/already in use/),
  });
});

test('a bad key fails after two requests or so, whatever the retries', async () => {
  const { error, model } = await errorOf(failure(401), { retry: { count: 3 } }, {});

  expect(error.code).toBe('auth');
  expect(model.requests.length).toBeLessThanOrEqual(3);
});

test('a failed turn emits its result first, and the failure on it holds no credential either', async () => {
  const { claude } = await realClaude(() => failure(403), { env: { ANTHROPIC_API_KEY: KEY } });

  const last = (await outcomeOf(claude.query('Hi'))).events.at(-1);

  expect(last).toMatchObject({ type: 'result', failure: { code: 'auth', message: expect.stringContaining('***') } });
});
