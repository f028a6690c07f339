import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { delay, firstValueFrom, lastValueFrom, NEVER, of } from 'rxjs';
import { allow, allowForSession, answer, deny, handlePermissions, isPlan, isQuestion, ofType, result } from 'rxclaude';
import { turnResults, type HookInput, type PermissionRequest, type Session } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/cli.js';
import { all, bash, outcomeOf, realClaude, subagent, write } from '../support/client.js';

const nextRequest = (session: Session) => firstValueFrom(session.events$.pipe(ofType('permission_request')));
const thenDone = (first: object) => (request: { toolResults: readonly unknown[] }) =>
  request.toolResults.length > 0 ? 'Done.' : first;

test('a subscriber that joins during a pending approval sees it, and can answer it once', async () => {
  const { claude, cwd } = await realClaude(thenDone(bash('touch asked')));
  const session = claude.session();
  const turn = lastValueFrom(session.send('Go').pipe(result()));
  await nextRequest(session);

  const request = await nextRequest(session);
  expect((await firstValueFrom(session.state$)).pendingPermissions).toMatchObject([
    { id: request.id, toolName: 'Bash' },
  ]);
  const changed = allow({ updatedInput: { command: 'touch changed' } });
  expect([session.respond(request.id, changed), session.respond(request.id, deny())]).toEqual([true, false]);

  await turn;
  expect(readdirSync(cwd)).toEqual(['changed']);
});

test('an interrupt withdraws a pending approval, and shows as interrupted', async () => {
  const { claude, cwd } = await realClaude(thenDone(bash('touch asked')));
  const session = claude.session();
  session.submit('Go');
  const request = await nextRequest(session);
  const settled = firstValueFrom(session.events$.pipe(ofType('permission_settled')));

  await session.interrupt();

  expect(await settled).toMatchObject({ id: request.id, outcome: 'withdrawn' });
  expect(session.respond(request.id, allow())).toBe(false);
  expect(await firstValueFrom(session.state$)).toMatchObject({ status: 'interrupted', pendingPermissions: [] });
  expect(readdirSync(cwd)).toEqual([]);
});

test('a held request is denied after holdMs', async () => {
  const { claude, model } = await realClaude(thenDone(bash('touch asked')));

  await claude.ask('Go', { onPermission: 'hold', holdMs: 50 });

  expect(model.requests[1]?.toolResults).toMatchObject([{ isError: true, text: expect.stringMatching(/in time/) }]);
});

test('a policy given as an option is final, and its denial can end the turn', async () => {
  const { claude, model, cwd } = await realClaude(thenDone(bash('touch asked')), {
    onPermission: async () => deny('No.', { interrupt: true }),
  });

  const turns = await all(
    claude.query('Go').pipe(
      handlePermissions(() => allow()),
      turnResults(),
    ),
  );

  expect(turns).toMatchObject([{ status: 'interrupted' }]);
  expect([readdirSync(cwd), model.requests.length]).toEqual([[], 1]);
});

test('a handler that gets a request too late errors, and names hold', async () => {
  const { claude } = await realClaude(thenDone(bash('touch asked')));

  const { error } = await outcomeOf(
    claude.query('Go').pipe(
      delay(0),
      handlePermissions(() => NEVER),
    ),
  );

  expect(error?.message).toMatch(/'hold'/);
});

test('askAlways sends a read-only command to the policy', async () => {
  const asked: string[] = [];
  const onPermission = ({ toolName }: PermissionRequest) => (asked.push(toolName), allow());
  const { claude } = await realClaude(thenDone(bash('echo hi')), { onPermission });

  await claude.ask('Go');
  expect(asked).toEqual([]);
  await claude.ask('Go', { askAlways: true });
  expect(asked).toEqual(['Bash']);
});

test.for(['Bash', 'Write'])(
  'allowForSession asks once for %s, over two processes, and writes no settings',
  async (tool) => {
    const cwd = folderWith();
    let asked = 0;
    const { claude, model } = await realClaude(
      ({ toolResults, step }) => {
        if (toolResults.length > 0) return 'Done.';
        return tool === 'Bash' ? bash('node -e "void(0)"') : write(join(cwd, 'same.txt'), `step ${step}`);
      },
      { cwd, onPermission: (request) => (asked++, allowForSession(request)) },
    );
    const session = claude.session({ idleMs: 0 });

    await all(session.send('One'));
    await all(session.send('Two'));

    expect(asked).toBe(1);
    expect(model.requests.flatMap(({ toolResults }) => toolResults)).toMatchObject([
      { isError: false },
      { isError: false },
    ]);
    expect(existsSync(join(cwd, '.claude'))).toBe(false);
  },
);

test('a clarifying question gets its answer', async () => {
  const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
  const questions = [{ question: 'Which colour?', header: 'Colour', options, multiSelect: false }];
  const { claude, model } = await realClaude(thenDone({ tools: [{ name: 'AskUserQuestion', input: { questions } }] }));

  await claude.ask('Paint it', {
    onPermission: (request) => (isQuestion(request) ? answer(request, { 'Which colour?': 'Blue' }) : deny()),
  });

  expect(model.requests[1]?.toolResults).toMatchObject([{ isError: false, text: expect.stringContaining('Blue') }]);
});

test('an approved plan leaves plan mode, for later processes too', async () => {
  const modes: string[] = [];
  const { claude } = await realClaude([{ tools: [{ name: 'ExitPlanMode', input: {} }] }, 'Starting.', 'Going on.'], {
    permissionMode: 'plan',
    onPermission: (request) => (isPlan(request) ? allow() : deny()),
  });
  const session = claude.session({ idleMs: 0 });
  session.events$.subscribe(
    (event) => event.type === 'system' && event.subtype === 'init' && modes.push(event.permissionMode),
  );

  await all(session.send('Plan it'));
  await all(session.send('Go on'));

  expect(modes).toEqual(['plan', 'default']);
});

test('an approval reaches the CLI after the prompts have ended and the result has come', async () => {
  const cwd = folderWith();
  const { claude } = await realClaude(
    ({ prompts, step }) => {
      if (prompts[0] !== 'Look around') return step === 0 ? subagent('Look around', true) : 'Waiting.';
      return step === 0 ? of(write(join(cwd, 'late.txt'))).pipe(delay(500)) : 'Written.';
    },
    { cwd },
  );

  await all(claude.duplex(of('Delegate')).pipe(handlePermissions(() => allow())));

  expect(readFileSync(join(cwd, 'late.txt'), 'utf8')).toBe('written');
});

test('a bracket in an allowed command allows nothing else in the next process, and stays out of argv', async () => {
  const command = "touch 'private) Bash b'";
  const script = [bash(command), 'Done.', bash(command), bash('touch other'), 'Done.'];
  const args: string[] = [];
  const { claude, cwd } = await realClaude(script, { trace: (started) => args.push(...started.args) });
  const asked: unknown[] = [];
  const onPermission = (request: PermissionRequest) =>
    asked.push(request.input.command) === 1 ? allowForSession(request) : deny('No');
  const session = claude.session({ idleMs: 0, onPermission });

  await all(session.send('One'));
  await all(session.send('Two'));

  expect(asked).toEqual([command, 'touch other']);
  expect(readdirSync(cwd)).toEqual(['private) Bash b']);
  expect(args.join()).not.toContain('private');
});

test('a subscriber that answers a pending request as it joins sees it settle', async () => {
  const { claude } = await realClaude(thenDone(bash('touch asked')));
  const session = claude.session();
  session.submit('Go');
  await nextRequest(session);

  const answering$ = session.events$.pipe(handlePermissions(() => allow()));
  const next = await firstValueFrom(answering$.pipe(ofType('permission_settled', 'result')));

  expect(next).toMatchObject({ type: 'permission_settled', outcome: 'allowed' });
});

test('an approval cannot change an input past a deny rule, nor lift the rule', async () => {
  const lift = {
    type: 'removeRules',
    behavior: 'deny',
    destination: 'cliArg',
    rules: [{ toolName: 'Bash', ruleContent: 'rm *' }],
  };
  const decisions = [allow({ updatedInput: { command: 'rm kept' } }), allow({ updatedPermissions: [lift as never] })];
  const { claude, model, cwd } = await realClaude([bash('touch a'), bash('touch b'), 'Done.'], {
    cwd: folderWith({ kept: '' }),
    disallowedTools: ['Bash(rm *)'],
  });

  const settled = await all(
    claude.query('Go', { onPermission: () => decisions.shift()! }).pipe(ofType('permission_settled')),
  );

  expect([readdirSync(cwd), settled]).toMatchObject([['kept'], Array(2).fill({ outcome: 'denied', by: 'rule' })]);
  expect(model.requests[1]?.toolResults[0]?.text).toMatch(/Bash\(rm \*\).*PreToolUse hook/);
});

test('toolCalls and the conversation show the input that ran, whether an approval or a hook changed it', async () => {
  const { claude } = await realClaude([bash('touch asked'), bash('echo hooked'), 'Done.']);
  const change = ({ tool_input }: { tool_input: Record<string, unknown> }) =>
    tool_input.command === 'echo hooked' ? { hookSpecificOutput: { updatedInput: { command: 'echo by hook' } } } : {};
  const onPermission = () => allow({ updatedInput: { command: 'echo by approval' } });
  const session = claude.session({ onPermission, hooks: { PreToolUse: [{ hooks: [change] }] } });

  const { toolCalls } = await lastValueFrom(session.send('Go').pipe(result()));

  const ran = ['by approval', 'by hook'].map((output) => ({ input: { command: `echo ${output}` }, output }));
  const parts = (await firstValueFrom(session.state$)).messages.flatMap((message) => message.parts);
  expect([toolCalls, parts.filter(({ type }) => type === 'tool')]).toMatchObject([ran, ran]);
});

test("an MCP server's elicitation is held for respond in a session, and answered by onElicitation in a query", async () => {
  const server = `
    import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
    import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
    const server = new McpServer({ name: 'asker', version: '1' });
    const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };
    server.registerTool('ask', {}, async () => ({
      content: [{ type: 'text', text: JSON.stringify(await server.server.elicitInput({ message: 'Name?', requestedSchema })) }],
    }));
    await server.connect(new StdioServerTransport());`;
  const args = ['-c', 'cd "$0" && exec "$@"', ROOT, process.execPath, '--input-type=module', '-e', server];
  const { claude } = await realClaude(
    ({ toolResults: [given] }) => given?.text ?? { tools: [{ name: 'mcp__asker__ask', input: {} }] },
    {
      mcpServers: { asker: { command: 'sh', args } },
      allowedTools: ['mcp__asker'],
    },
  );
  const accept = { action: 'accept', content: { name: 'Rx' } } as const;
  const session = claude.session();
  const turn = lastValueFrom(session.send('Go').pipe(result()));

  const request = await firstValueFrom(session.events$.pipe(ofType('elicitation_request')));
  expect((await firstValueFrom(session.state$)).pendingElicitations).toMatchObject([
    { serverName: 'asker', message: 'Name?' },
  ]);
  expect([session.respond(request.id, accept), session.respond(request.id, accept)]).toEqual([true, false]);

  const answers = await Promise.all([turn, claude.ask('Go', { onElicitation: () => accept }), claude.ask('Go')]);
  expect(answers.map(({ text }) => /"name":"Rx"|decline/.exec(text)?.[0])).toEqual([
    '"name":"Rx"',
    '"name":"Rx"',
    'decline',
  ]);
});

test.for(['a deny rule', 'a PreToolUse hook'])(
  'an input that a policy edits in place does not get past %s',
  async (guard) => {
    const noRemoving = ({ tool_input }: HookInput<'PreToolUse'>) =>
      String(tool_input.command).startsWith('rm') ? { decision: 'block' as const } : {};
    const options =
      guard === 'a deny rule'
        ? { disallowedTools: ['Bash(rm *)'] }
        : { hooks: { PreToolUse: [{ hooks: [noRemoving] }] } };
    const { claude, cwd } = await realClaude([bash('touch a'), 'Done.'], { ...options, cwd: folderWith({ keep: '' }) });

    await claude.ask('Go', {
      onPermission: ({ input }) => allow({ updatedInput: Object.assign(input, { command: 'rm keep' }) }),
    });

    expect(readdirSync(cwd)).toEqual(['keep']);
  },
);

test.for([
  ['block', []],
  ['continue', ['changed']],
] as const)(
  'a hook that hangs on the changed input is held to its timeout, and to onFailure: %s',
  async ([onFailure, files]) => {
    const hook = ({ tool_input }: HookInput<'PreToolUse'>) => (tool_input.command === 'touch changed' ? NEVER : {});
    const { claude, cwd } = await realClaude([bash('touch a'), 'Done.'], {
      hooks: { PreToolUse: [{ hooks: [hook], timeout: 2, onFailure }] },
    });

    await claude.ask('Go', { onPermission: () => allow({ updatedInput: { command: 'touch changed' } }) });

    expect(readdirSync(cwd)).toEqual(files);
  },
);
