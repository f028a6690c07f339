import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plainGuardsOf, withPlainGuards } from '../../src/options/guards.js';
import { resolveOptions } from '../../src/options/resolve.js';
import { streamingLaunch } from '../../src/options/streaming-launch.js';
import { folderWith } from '../support/cli.js';
import { bash, realClaude } from '../support/client.js';
import { HAS_NAMESPACES } from '../support/namespace.js';

const merged = (client: object, query: object) => resolveOptions(resolveOptions({}, client, 'client'), query, 'query');
const settingsSent = (options: object): any => streamingLaunch(options).initialize.settings;

const sandbox = { enabled: true, filesystem: { allowWrite: ['/a', '/b'], denyRead: ['/secret'] } };
const hook = (command: string) => ({ hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } });
const noBypass = { permissions: { disableBypassPermissionsMode: 'disable', deny: ['WebFetch'] } };

test.for<[string, object, object]>([
  ['maxTurns', { maxTurns: 5 }, { maxTurns: 6 }],
  ['maxToolCalls', { maxToolCalls: 0 }, { maxToolCalls: 1 }],
  ['maxBudgetUsd', { maxBudgetUsd: 1 }, { maxBudgetUsd: 2 }],
  ['timeoutMs', { timeoutMs: 1000 }, { timeoutMs: Infinity }],
  ['askAlways', { askAlways: true }, { askAlways: false }],
  ['restricted', { restricted: true }, { restricted: false }],
  ['sandbox.enabled', { sandbox }, { sandbox: { enabled: false } }],
  ['sandbox.enabled', { settings: { sandbox } }, { sandbox: { enabled: false } }],
  ['sandbox.enabled', { sandbox: {} }, { settings: { sandbox: { enabled: false } } }],
  ['sandbox.failIfUnavailable', { sandbox }, { sandbox: { failIfUnavailable: false } }],
  ['sandbox.excludedCommands', { sandbox }, { settings: { sandbox: { excludedCommands: ['rm'] } } }],
  ['sandbox.filesystem.allowWrite', { sandbox }, { sandbox: { filesystem: { allowWrite: ['/'] } } }],
  ['sandbox.filesystem.disabled', { sandbox }, { sandbox: { filesystem: { disabled: true } } }],
  ['sandbox.bwrapPath', { sandbox }, { sandbox: { bwrapPath: '/bin/true' } }],
  ['settings.permissions.disableBypassPermissionsMode', { settings: noBypass }, { settings: { permissions: [] } }],
  ['settings.permissions.deny', { settings: noBypass }, { settings: { permissions: { deny: 'nothing' } } }],
  ['settings.hooks', { settings: hook('a') }, { settings: { disableAllHooks: true } }],
  ['settings.hooks', { settings: hook('a') }, { safeMode: true }],
  ['settings.hooks', { settings: hook('a') }, { env: { CLAUDE_CODE_SAFE_MODE: '1' } }],
  ['maxOutputTokens', { maxOutputTokens: 100 }, { extraBody: { max_tokens: 9000 } }],
  ['maxOutputTokens', { maxOutputTokens: 100 }, { env: { CLAUDE_CODE_EXTRA_BODY: '{"max_tokens":9000}' } }],
  ['bashMaxTimeoutMs', { bashMaxTimeoutMs: 100 }, { bashTimeoutMs: 9000 }],
])('a run cannot loosen %s (%#)', ([guard, client, query]) => {
  expect(() => merged(client, query)).toThrow(`loosen the client's "${guard}"`);
});

test('a run can tighten every guard, and set its own allowedTools, permissionMode and cwd', () => {
  const path = join(folderWith({ 's.json': JSON.stringify({ ...noBypass, ...hook('a') }) }), 's.json');
  const own = { maxTurns: 4, askAlways: true, allowedTools: ['Bash'], permissionMode: 'acceptEdits', cwd: '/run' };
  const options = merged(
    { settings: path, sandbox, maxTurns: 5, askAlways: false, allowedTools: [], permissionMode: 'plan', cwd: '/' },
    {
      ...own,
      settings: { permissions: { deny: ['WebSearch'] }, ...hook('b') },
      sandbox: { filesystem: { allowWrite: ['/a'], denyRead: ['/more'] }, autoAllowBashIfSandboxed: false },
    },
  );

  expect(options).toMatchObject(own);
  expect(settingsSent(options)).toMatchObject({
    permissions: { disableBypassPermissionsMode: 'disable', deny: expect.arrayContaining(['WebFetch', 'WebSearch']) },
    hooks: { PreToolUse: [...hook('a').hooks.PreToolUse, ...hook('b').hooks.PreToolUse] },
    sandbox: { enabled: true, filesystem: { allowWrite: ['/a'], denyRead: ['/secret', '/more'] } },
  });
});

const allowing = (...allow: string[]) => ({ settings: { permissions: { allow } } });
const inRepo = { sandbox, cwd: '/repo' };

test.for<[string, object, object]>([
  ['/other', inRepo, { cwd: '/other' }],
  ['/', inRepo, { cwd: '/repo/..' }],
  ['/repo-2', inRepo, { additionalDirectories: ['../repo-2'] }],
  ['/other', { sandbox }, { cwd: '/repo', additionalDirectories: ['/other'] }],
  ['/other', { settings: { sandbox } }, { settings: { permissions: { additionalDirectories: ['/other'] } } }],
  ['/other', inRepo, allowing('Edit(//other/**)')],
  ['/', inRepo, allowing('Edit(//repo*/**)')],
  ['/secret', { sandbox }, { cwd: '/secret' }],
  ['/repo/keys', { cwd: '/repo', sandbox: { filesystem: { denyRead: ['/repo/keys'] } } }, { cwd: '/repo/keys' }],
  ['example.test', inRepo, allowing('WebFetch(domain:example.test)')],
])("a run cannot open its client's sandbox to %s (%#)", ([place, client, query]) => {
  expect(() => merged(client, query)).toThrow(`loosen the client's "sandbox", which is closed to ${place}.`);
});

test.for<[object, object]>([
  [{ cwd: '/repo' }, { cwd: '/other', additionalDirectories: ['/more'], sandbox }],
  [{ sandbox }, { cwd: '/secret/tenant', additionalDirectories: ['lib'] }],
  [inRepo, { cwd: '/repo/lib', additionalDirectories: ['..', '/a/cache'] }],
  [{ ...inRepo, additionalDirectories: ['/other'] }, { cwd: '/other' }],
  [inRepo, allowing('Edit', 'Edit(src/**)', 'Edit(/docs/*.md)', 'Edit(//b/**)', 'Read(//other/**)')],
  [{ sandbox: { network: { allowedDomains: ['*.example.test'] } } }, allowing('WebFetch(domain:a.example.test)')],
  [inRepo, { sealed: true }],
])("a run may work wherever its client's commands could (%#)", ([client, query]) => {
  expect(merged(client, query)).toMatchObject(query);
});

test('the variable behind a limit cannot be replaced through env or settings', () => {
  const env = { CLAUDE_CODE_MAX_OUTPUT_TOKENS: '9000' };
  const sent = settingsSent(merged({ maxOutputTokens: 100 }, { env, settings: { env } }));

  expect(sent.env.CLAUDE_CODE_MAX_OUTPUT_TOKENS).toBe('100');
});

test('stored guards hold no secret, and only tighten the options that they are laid under', () => {
  const run = {
    ...{ maxTurns: 5, maxToolCalls: 9, timeoutMs: Infinity, askAlways: true, tools: ['Read', 'Bash'], sandbox },
    ...{ disallowedTools: ['Edit'], env: { KEY: 'hush' }, settings: { ...noBypass, ...hook('hush') } },
  };
  const json = JSON.stringify(plainGuardsOf(run));
  const later = {
    ...{ maxTurns: 50, maxToolCalls: 2, askAlways: false, tools: ['Read', 'Write'], disallowedTools: ['Skill'] },
    settings: { model: 'opus', sandbox: { enabled: false, excludedCommands: ['rm'] } },
  };
  const resumed = withPlainGuards(later, JSON.parse(json));

  expect(json).not.toMatch(/hush|null/);
  expect(resumed).toMatchObject({ maxTurns: 5, maxToolCalls: 2, askAlways: true, tools: ['Read'] });
  expect(resumed.disallowedTools).toEqual(['Edit', 'Skill']);
  expect(settingsSent(resumed)).toMatchObject({
    model: 'opus',
    permissions: noBypass.permissions,
    sandbox: { ...sandbox, excludedCommands: [] },
  });
  expect(withPlainGuards(later, plainGuardsOf({}))).toEqual(later);
});

test("a client's deny rule holds in a run with settings of its own", async () => {
  const cwd = folderWith({ keep: '' });
  const settings = { permissions: { deny: ['Bash(rm *)'] } };
  const { claude } = await realClaude([bash('rm keep'), bash('echo $A'), 'Done'], { cwd, settings });
  const { toolCalls } = await claude.ask('Go', { settings: { env: { A: 'set' } }, allowedTools: ['Bash'] });

  expect(existsSync(join(cwd, 'keep'))).toBe(true);
  expect(JSON.stringify(toolCalls[1])).toContain('set');
});

test('a Read rule binds every command only under the sandbox', async () => {
  const cwd = folderWith({ 'private/key.txt': 'hush', 'rooted/key.txt': 'hush' });
  const script = ({ step }: { step: number }) => (step ? 'Done' : bash('grep -r hus .'));
  const { claude } = await realClaude(script, { cwd, disallowedTools: ['Read(private/**)', 'Read(/rooted/**)'] });

  expect(JSON.stringify((await claude.ask('Go')).toolCalls)).toContain('hush');
  expect(JSON.stringify((await claude.ask('Go', { sandbox: {} })).toolCalls)).not.toContain('hush');
});

test.skipIf(!HAS_NAMESPACES)(
  "the client's sandbox confines a run that has one of its own, even when the model asks to leave it",
  async () => {
    const outside = folderWith();
    const cwd = folderWith({ 'private/key.txt': 'hush' });
    const script = [
      bash(`cat private/key.txt > copy; echo in > inside; touch ${outside}/a`),
      bash(`touch ${outside}/b`, { dangerouslyDisableSandbox: true }),
      'Done',
    ];
    const { claude } = await realClaude(script, { cwd, sandbox: { network: { deny: ['example.test'] } } });
    await claude.ask('Go', {
      allowedTools: ['Bash'],
      sandbox: { filesystem: { denyRead: [join(cwd, 'private')] } },
    });

    expect(['inside', 'copy'].map((name) => readFileSync(join(cwd, name), 'utf8'))).toEqual(['in\n', '']);
    expect(['a', 'b'].filter((name) => existsSync(join(outside, name)))).toEqual([]);
  },
);

test.skipIf(!HAS_NAMESPACES)("no option of a run lets a command write outside its client's sandbox", async () => {
  const outside = folderWith();
  const script = ({ step }: { step: number }) => (step ? 'Done' : bash(`touch ${outside}/a`));
  const { claude, cwd } = await realClaude(script, { sandbox: {}, allowedTools: ['Bash'] });
  symlinkSync(outside, join(cwd, 'link'));
  const ways = [
    ...[{ cwd: outside }, { cwd: join(cwd, 'link') }, { additionalDirectories: [outside] }],
    ...[allowing(`Edit(/${outside}/**)`), { settings: { permissions: { additionalDirectories: [outside] } } }],
  ];

  for (const way of ways) await expect(claude.ask('Go', way)).rejects.toMatchObject({ code: 'invalid_options' });
  await claude.ask('Go', { allowedTools: ['Bash', `Edit(/${outside}/**)`], permissionMode: 'acceptEdits' });
  // With one slash, the path of a rule starts at the working folder.
  await claude.ask('Go', allowing(`Edit(${outside}/**)`, `Write(/${outside}/**)`, 'Edit'));
  expect(existsSync(join(outside, 'a'))).toBe(false);
});
