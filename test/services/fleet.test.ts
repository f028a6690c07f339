// One trace from a caller, through Redis, to a worker's CLI.
import { trace } from '@opentelemetry/api';
import { createClaude, defineTool } from 'rxclaude';
import { startWorker } from 'rxclaude/bullmq';
import { withTracing } from 'rxclaude/otel';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { machine, useRedis } from '../bullmq/support.js';
import { scriptedModel } from '../support/cli.js';
import { bash } from '../support/client.js';
import { cliReceiver, inSpan, paths, spans, turnIds } from './tracing.js';

const redis = useRedis();

test("a traced fleet has the spans of a local run, and the worker's CLI joins them", async () => {
  const cli = await cliReceiver();
  const model = await scriptedModel([bash('echo hi'), 'Done.']);
  const client = machine(model, { allowedTools: ['Bash'] });
  redis.worker({ ...client, env: { ...client.env, ...cli.env } });
  const fleet = withTracing(redis.fleet());

  await inSpan('request', () => fleet.ask('Work'));
  await expect(fleet.ask('Work', { env: {} })).rejects.toMatchObject({ code: 'invalid_options' });

  expect(paths()).toEqual([
    'invoke_agent',
    'request',
    'request > invoke_agent',
    'request > invoke_agent > chat',
    'request > invoke_agent > chat',
    'request > invoke_agent > execute_tool Bash',
  ]);
  expect(spans('invoke_agent').map(({ attributes }) => attributes)).toMatchObject([
    { 'rxclaude.cost_usd': 0.006, 'gen_ai.usage.output_tokens': 200 },
    { 'error.type': 'invalid_options' },
  ]);
  await expect.poll(cli.turns).toEqual(turnIds().slice(0, 1));
});

test("a traced worker's spans, and those of its host tools, are under the job's traceparent", async () => {
  const tool = defineTool({ name: 'a', description: 'A', input: z.object({}), run: () => inSpan('work', () => 'ok') });
  const model = await scriptedModel([{ tools: [{ name: tool.toolName, input: {} }] }, 'Done.']);
  const claude = withTracing(createClaude(machine(model, { hostTools: [tool] })));
  const worker = startWorker(claude, redis.where());
  onTestFinished(() => worker.close().then(() => claude.close()));
  const traceparent = () => {
    const { traceId, spanId } = trace.getActiveSpan()!.spanContext();
    return `00-${traceId}-${spanId}-01`;
  };

  await inSpan('request', () => redis.fleet().ask('Work', { traceparent }));

  await expect.poll(paths).toContain(`request > invoke_agent > execute_tool ${tool.toolName} > work`);
});
