import { ClaudeError } from 'rxclaude/operators';
import { expect, test } from 'vitest';
import { redact, secretsIn } from '../../src/errors/redact.js';

test.each([
  ['key sk-ant-api03-made_up-value.', 'key sk-ant-***.'],
  ['Authorization: Bearer made.up-value==', 'Authorization: Bearer ***'],
  ['authorization: bearer made.up-value==', 'authorization: bearer ***'],
  ['https://me:hunter2@proxy.example/', 'https://me:***@proxy.example/'],
  ['redis://:hunter2@cache.example', 'redis://:***@cache.example'],
  ['http://localhost:8080/a@b', 'http://localhost:8080/a@b'],
])('%s', (text, masked) => {
  expect(redact(text)).toBe(masked);
});

test('masks the values of variables with secret names, unless they are very short', () => {
  const secrets = secretsIn({ my_token: 'made-up', API_KEY: 'a', MAX_TOKENS: '128000', HOME: '/home/me' });
  expect(redact('a made-up 128000 /home/me made-up', secrets)).toBe('a *** 128000 /home/me ***');
});

test('masks the whole of a secret that contains another', () => {
  expect(redact('made-up-and-longer', ['made-up', 'made-up-and-longer'])).toBe('***');
});

test('an error is masked in its message, stack and stderr, and survives JSON', () => {
  const key = 'sk-ant-made-up-value';
  const error = new ClaudeError('auth', `Bad ${key}`, { stderr: key, exitCode: 1, retryable: true });
  expect(`${error.stack} ${JSON.stringify(error)}`).not.toContain('made-up');
  expect(ClaudeError.from(JSON.parse(JSON.stringify(error)))).toEqual(error);
});
