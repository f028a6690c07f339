import {
  allow,
  allowForSession,
  answer,
  isPlan,
  isQuestion,
  isTool,
  slash,
  type QuestionRequest,
} from 'rxclaude/operators';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { build } from '../../src/testing/builders/index.js';

const forSession = (...rules: object[]) => ({
  behavior: 'allow',
  updatedPermissions: [{ type: 'addRules', rules, behavior: 'allow', destination: 'session' }],
});

test("allowForSession keeps the CLI's rules, but writes no file and sets no mode", () => {
  const rule = { toolName: 'Bash', ruleContent: 'touch x' };
  const request = build.permissionRequest('Bash');
  request.suggestions = [
    { type: 'addRules', rules: [rule], behavior: 'allow', destination: 'localSettings' },
    { type: 'setMode', mode: 'acceptEdits', destination: 'session' },
  ];
  expect(allowForSession(request)).toEqual(forSession(rule));
});

test('allowForSession makes a rule for one file, and none from a path that reads as a pattern', () => {
  const decide = (file_path: string) => allowForSession(build.permissionRequest('Write', { file_path }));
  expect(decide('/app/a.ts')).toEqual(forSession({ toolName: 'Edit', ruleContent: '//app/a.ts' }));
  expect(decide('/app/*')).toEqual(allow());
});

test.each(['suppressAlwaysAllowRule', 'requiresUserInteraction'])('allowForSession makes no rule under %s', (flag) => {
  const request = build.permissionRequest('Write', { file_path: '/app/a.ts' }, { [flag]: true });
  expect(allowForSession(request)).toEqual(allow());
});

test('isTool goes by the name of a request, a call or a part', () => {
  const stock = { toolName: 'mcp__host__stock', input: z.object({}) };
  const uses = [
    build.permissionRequest('Bash'),
    { name: 'Bash', input: {} },
    { name: stock.toolName, input: {} },
    { type: 'text' },
  ];
  expect(uses.map((use) => isTool(use, 'Bash'))).toEqual([true, true, false, false]);
  expect(uses.map((use) => isTool(use, stock))).toEqual([false, false, true, false]);
});

test('a question is answered with its own input and the choices joined', () => {
  const request = build.permissionRequest('AskUserQuestion', { questions: [] });
  expect([isQuestion(request), isPlan(request)]).toEqual([true, false]);
  expect(answer(request as QuestionRequest, { 'Which?': ['A', 'B'] })).toEqual(
    allow({ updatedInput: { questions: [], answers: { 'Which?': 'A, B' } } }),
  );
});

test('slash takes a name with or without its slash', () => {
  expect([slash('compact', ' keep it '), slash('/clear')]).toEqual([
    { command: '/compact keep it' },
    { command: '/clear' },
  ]);
});
