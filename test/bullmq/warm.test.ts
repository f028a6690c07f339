import { allow, createClaude, handlePermissions, result, type Command } from 'rxclaude';
import { startWorker } from 'rxclaude/bullmq';
import { lastValueFrom } from 'rxjs';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedModel } from '../support/cli.js';
import { bash } from '../support/client.js';
import { machine, useRedis } from './support.js';

const redis = useRedis();

test('a job takes a warm process and its id, and another worker goes on under that id', async () => {
  const model = await scriptedModel(({ prompt, toolResults }) =>
    prompt === 'Hi' || toolResults.some(({ isError }) => !isError) ? 'Done.' : bash('touch made'),
  );
  const commands: Command[] = [];
  const options = machine(model);
  const claude = createClaude({ ...options, warm: 1, trace: (command) => void commands.push(command) });
  onTestFinished(() => claude.close());
  const first = startWorker(claude, redis.where());
  const fleet = redis.fleet();
  const spares = () =>
    commands.filter(({ args }) => args.includes('--session-mirror') && /--settings/.test(args.join()));
  await fleet.ask('Hi');
  await expect.poll(spares).toHaveLength(1);
  const { args } = spares()[0]!;

  const handOver = async () => {
    await first.close({ graceMs: 0 });
    const second = startWorker(createClaude(options), redis.where());
    onTestFinished(() => second.close());
    return allow();
  };
  const { sessionId, text } = await lastValueFrom(fleet.query('Work').pipe(handlePermissions(handOver), result()));

  expect([text, args.includes(`--session-id=${sessionId}`)]).toEqual(['Done.', true]);
  await fleet.ask('Hi', { resume: sessionId });
  expect(model.requests.at(-1)?.prompts[0]).toBe('Work');
});
