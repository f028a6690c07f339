import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { automation, createClaude, detectSignIn, mcpConfig, sessionFolder } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith, IS_OLDER_CLI } from '../support/cli.js';
import { realClient } from './support.js';

test.skipIf(IS_OLDER_CLI)('a saved MCP config is private, and the CLI reads it', async () => {
  const { claude, cwd } = await realClient();
  const one = mcpConfig().add('a', { command: 'false' });
  const two = one.add('b', { type: 'sse', url: 'https://mcp.invalid/' });
  const path = join(cwd, '.mcp.json');
  await two.save(path);

  expect(Object.keys(one.mcpServers)).toEqual(['a']);
  expect(readFileSync(path, 'utf8')).toBe(`${JSON.stringify(two, null, 2)}\n`);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await claude.mcp.list()).toMatchObject([{ name: 'a' }, { name: 'b', type: 'sse' }]);
  expect(() => one.add('c', { url: 'https://mcp.invalid/' } as any)).toThrow('"c"');
  await expect(two.save(join(path, 'below'))).rejects.toMatchObject({ code: 'invalid_options' });
});

test.each([
  [{ CLAUDE_CODE_USE_BEDROCK: 'TRUE', CLAUDE_CODE_USE_VERTEX: '1', ANTHROPIC_API_KEY: 'k' }, 'bedrock'],
  [{ CLAUDE_CODE_USE_BEDROCK: 'false', CLAUDE_CODE_USE_VERTEX: '1' }, 'vertex'],
  [{ CLAUDE_CODE_USE_FOUNDRY: '1' }, 'foundry'],
  [{ ANTHROPIC_AUTH_TOKEN: 't', CLAUDE_CODE_OAUTH_TOKEN: 't' }, 'api_key'],
  [{ ANTHROPIC_API_KEY: '' }, 'stored'],
])('%o signs in by %s', (env, signIn) => {
  expect(detectSignIn(env)).toBe(signIn);
});

test('the automation preset sets its four variables', () => {
  expect(createClaude(automation).describe('Hi').env).toMatchObject({
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: '200000',
    BASH_DEFAULT_TIMEOUT_MS: '3600000',
    BASH_MAX_TIMEOUT_MS: '7200000',
    DISABLE_TELEMETRY: '1',
  });
});

test('a session folder is made once, and stays inside its base', async () => {
  const base = folderWith({ '-old/notes': 'kept' });
  expect(statSync(await sessionFolder(base, 'new')).isDirectory()).toBe(true);
  expect(readFileSync(join(await sessionFolder(base, 'old'), 'notes'), 'utf8')).toBe('kept');
  for (const name of ['', 'a/../..', 'a\\b']) {
    await expect(sessionFolder(base, name)).rejects.toMatchObject({ code: 'invalid_options' });
  }
});
