import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { createClaude, defineTool, result } from 'rxclaude';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { BINARY, folderWith, MODEL, scriptedModel } from '../support/cli.js';
import { all, bash, realClaude } from '../support/client.js';

function counter() {
  const calls: number[] = [];
  const tool = defineTool({
    name: 'count',
    description: 'Counts',
    input: z.object({ n: z.number() }),
    run: ({ n }) => (calls.push(n), `Counted ${n}`),
  });
  return { calls, tool, call: (n: number) => ({ tools: [{ name: tool.toolName, input: { n } }] }) };
}

test('a sealed run offers exactly the host tools, runs them, and stops at maxToolCalls', async () => {
  const { calls, tool, call } = counter();
  const { claude, model, cwd } = await realClaude([call(1), call(2), call(3), bash('touch made'), 'Two.']);

  const events = await all(
    claude.query('Count', { sealed: true, hostTools: [tool], maxToolCalls: 2, systemPrompt: 'Be brief' }),
  );

  expect(model.requests.map(({ tools }) => tools)).toEqual(Array(5).fill([tool.toolName]));
  expect(calls).toEqual([1, 2]);
  expect(model.requests[3]?.toolResults[0]).toMatchObject({ isError: true, text: expect.stringMatching(/answer now/) });
  expect(model.requests[0]?.system).toContain('Be brief');
  expect(JSON.stringify(model.requests[0]?.body).length).toBeLessThan(5000);
  const init = events.find((event) => event.type === 'system' && event.subtype === 'init');
  await claude.close();
  expect([init?.cwd === cwd, existsSync(init!.cwd)]).toEqual([false, false]);
  expect(
    existsSync(
      join(model.env.CLAUDE_CONFIG_DIR, 'projects', init!.cwd.replace(/\W/g, '-'), `${init?.session_id}.jsonl`),
    ),
  ).toBe(false);
});

test("a sealed run sends no key from the host's environment or the user's settings, and reads no file", async () => {
  const model = await scriptedModel(['Sealed.']);
  const secret = join(folderWith({ 'secret.txt': 'the private words' }), 'secret.txt');
  const settings = { env: { ANTHROPIC_API_KEY: 'key-from-settings' }, apiKeyHelper: 'echo key-from-helper' };
  writeFileSync(join(model.env.CLAUDE_CONFIG_DIR, 'settings.json'), JSON.stringify(settings));
  vi.stubEnv('ANTHROPIC_API_KEY', 'key-from-host');
  vi.stubEnv('CLAUDE_CODE_OAUTH_TOKEN', 'made-up-subscription');
  onTestFinished(() => void vi.unstubAllEnvs());
  const env: Record<string, string> = { ...model.env };
  delete env.ANTHROPIC_API_KEY;

  const answer = await createClaude({ binary: BINARY, model: MODEL, env, sealed: true }).ask([
    { role: 'user', content: 'Hello' },
    { role: 'assistant', content: 'Hi' },
    { role: 'user', content: `Read @${secret}` },
  ]);

  const [request] = model.requests;
  expect(request?.headers.authorization).toBe('Bearer made-up-subscription');
  expect(JSON.stringify(request)).not.toMatch(/key-from-|private words/);
  expect(request?.prompt).toBe(`## user\n\nHello\n\n## assistant\n\nHi\n\n## user\n\nRead @${secret}`);
  expect(answer).toMatchObject({ model: MODEL, iterations: 1, modelUsage: { [MODEL]: { inputTokens: 500 } } });
});

test('a held sealed session remembers its turns, takes a schema, and cannot be changed', async () => {
  const { claude, model } = await realClaude(({ index }) => ({
    tools: [{ name: 'StructuredOutput', input: { n: index } }],
  }));
  const session = claude.session({ sealed: true, schema: z.object({ n: z.number() }) });

  const answers = await Promise.all(['one', 'two'].map((prompt) => lastValueFrom(session.send(prompt).pipe(result()))));

  expect(answers.map(({ output }) => output.n)).toEqual([0, 1]);
  expect(model.requests[1]?.prompts).toEqual(['one', 'two']);
  await expect(session.setModel('opus')).rejects.toThrow(/sealed/);
});
