import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { first, firstValueFrom } from 'rxjs';
import { createBudget, takeWhileUnderBudget, type ClaudeEvent } from 'rxclaude';
import type { ModelScript } from 'rxclaude/testing';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, bash, realClaude } from '../support/client.js';

const SIGN_IN = {
  accessToken: 'made-up',
  refreshToken: 'made-up',
  expiresAt: 9e12,
  scopes: ['user:inference', 'user:profile'],
  subscriptionType: 'max',
};

/** The CLI under a made-up sign-in. All but its model requests go to a proxy on loopback, which counts and refuses them. */
async function subscribed(script: ModelScript) {
  const network = { calls: 0 };
  const proxy = createServer((_, response) => response.writeHead(503).end()).on('connect', (_, socket) => {
    network.calls++;
    socket.on('error', () => {}).end('HTTP/1.1 503 Service Unavailable\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = {
    ...{ HTTPS_PROXY: url, HTTP_PROXY: url, ANTHROPIC_API_KEY: '', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '' },
    ...{ DISABLE_TELEMETRY: '1', DISABLE_ERROR_REPORTING: '1', DISABLE_AUTOUPDATER: '1' },
    CLAUDE_CONFIG_DIR: folderWith({ '.credentials.json': JSON.stringify({ claudeAiOauth: SIGN_IN }) }),
  };
  const budget = createBudget({ usd: 100 });
  return { network, budget, ...(await realClaude(script, { env, budget })) };
}

const costsIn = (events: ClaudeEvent[]) => events.flatMap((event) => (event.type === 'cost' ? event.deltaUsd : []));
const sum = (amounts: number[]) => amounts.reduce((total, each) => total + each, 0);

test('steps and stops make no network call, and their cost is live', async () => {
  const { claude, network, budget, model } = await subscribed(() => bash('echo again'));
  const session = claude.session();
  const stopAfterTwoSteps = () => all(session.send('Loop').pipe(takeWhileUnderBudget(0.005)));
  await stopAfterTwoSteps();
  const atStart = network.calls;

  for (let turn = 0; turn < 4; turn++) await stopAfterTwoSteps();
  await claude.close();

  // The CLI makes a few calls of its own as it starts, and may make one late.
  expect([atStart > 0, network.calls - atStart < 4]).toEqual([true, true]);
  expect([model.requests.length, budget.spentUsd]).toEqual([10, 0.03]);
});

test('each result makes a rounded cost exact, also after a resume, and no dollar is booked twice', async () => {
  // $0.607521 a request, which the CLI's text rounds up to $0.61.
  const usage = { inputTokens: 52_507, outputTokens: 30_000 };
  const { claude, budget } = await subscribed(({ toolResults, prompt }) =>
    toolResults.length > 0 || prompt === 'Answer' ? 'Done.' : { ...bash('echo once'), usage },
  );

  const events = await all(claude.query('Work'));
  const resume = events.find((event) => event.type === 'result')!.session_id;
  const resumed = await all(claude.query('Work', { resume }));
  await firstValueFrom(claude.query('Work', { resume }).pipe(first(({ type }) => type === 'cost')));
  await claude.close();

  for (const costs of [costsIn(events), costsIn(resumed)]) {
    expect(costs[0]).toSatisfy((usd: number) => usd > 0.607521 - 0.02 && usd <= 0.607521);
    expect(sum(costs)).toBeCloseTo(0.610521, 9);
  }
  expect(budget.spentUsd).toBeCloseTo(2 * 0.610521 + 0.607521, 9);
});
