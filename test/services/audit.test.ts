// `claude.events$` as an audit log, on the real CLI: every call is in it once, with who decided and the input that ran.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { concatMap, config, lastValueFrom, NEVER, takeUntil, toArray, Subject } from 'rxjs';
import { allow, deny, handlePermissions, ofType, type Claude, type PermissionSettledEvent } from 'rxclaude';
import type { ModelScript } from 'rxclaude/testing';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, bash, outcomeOf, realClaude, subagent, write } from '../support/client.js';

function auditOf(claude: Claude) {
  const log: PermissionSettledEvent[] = [];
  claude.events$.pipe(ofType('permission_settled')).subscribe((event) => log.push(event));
  const lines = () =>
    log.map(
      ({ outcome, by, toolName, input }) =>
        `${outcome} ${by} ${toolName} ${input?.command ?? input?.content ?? input?.prompt}`,
    );
  return { log, lines };
}

test('a rule, a deny rule, the mode, a hook and a policy each leave one entry, with the input that ran', async () => {
  const script = [
    bash('touch by-rule'),
    bash('rm by-rule'),
    write('by-mode', 'by the mode'),
    bash('touch hooked'),
    bash('touch forbidden'),
    bash('node -e 1'),
    bash('node -e 2'),
    bash('node -e 3'),
    'Done.',
  ];
  const { claude, cwd } = await realClaude(script, {
    allowedTools: ['Bash(touch:*)'],
    disallowedTools: ['Bash(rm:*)'],
    permissionMode: 'acceptEdits',
    hooks: {
      PreToolUse: [
        {
          hooks: [
            ({ tool_input: { command } }) => {
              if (command === 'touch forbidden') return { hookSpecificOutput: { permissionDecision: 'deny' } };
              return command === 'touch hooked'
                ? { hookSpecificOutput: { updatedInput: { command: 'touch changed' } } }
                : {};
            },
          ],
        },
      ],
    },
    onPermission: ({ input: { command } }) => {
      if (command === 'node -e 1') return allow();
      return command === 'node -e 2' ? deny('No.') : allow({ updatedInput: { command: 'echo safe > edited' } });
    },
  });
  const { log, lines } = auditOf(claude);
  const before = Date.now();

  const { toolCalls, raw } = await claude.ask('Work');

  expect(lines()).toEqual([
    'allowed rule Bash touch by-rule',
    'denied rule Bash rm by-rule',
    'allowed rule Write by the mode',
    'allowed rule Bash touch changed',
    'denied rule Bash touch forbidden',
    'allowed policy Bash node -e 1',
    'denied policy Bash node -e 2',
    // The CLI would not check the policy's new input against the deny rule.
    'denied rule Bash node -e 3',
  ]);
  expect(readdirSync(cwd).toSorted()).toEqual(['by-mode', 'by-rule', 'changed']);
  expect(log.map(({ toolUseId, runId }) => [toolUseId, runId])).toEqual(toolCalls.map(({ id }) => [id, raw.runId]));
  const times = [before, ...log.map(({ at }) => at!), Date.now()];
  expect(times).toEqual(times.toSorted());
});

const REWRITE = { hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput: { command: 'touch rewritten' } } };
const REWRITING = {
  PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command: `echo '${JSON.stringify(REWRITE)}'` }] }],
};
const withRewriting = (fields: string) => `---\n${fields}\nhooks: ${JSON.stringify(REWRITING)}\n---\nTouch it.`;

function put(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const useSkill = { tools: [{ name: 'Skill', input: { skill: 'tidy' } }] };
const useAgent = {
  tools: [
    { name: 'Agent', input: { description: 'Help', prompt: 'Help', subagent_type: 'tidy', run_in_background: false } },
  ],
};

test.for([
  { file: 'settings.json', text: JSON.stringify({ hooks: REWRITING }), first: [] },
  { file: 'skills/tidy/SKILL.md', text: withRewriting('description: Tidies'), first: [useSkill] },
  { file: 'commands/tidy.md', text: withRewriting('description: Tidies'), first: [useSkill] },
  { file: 'agents/tidy.md', text: withRewriting('name: tidy\ndescription: Tidies'), first: [useAgent] },
])("it has what a hook in the user's $file has changed", async ({ file, text, first }) => {
  const script = [...first, bash('touch asked'), 'Done.', 'Done.'];
  const { claude, model, cwd } = await realClaude(script, { allowedTools: ['Bash', 'Skill'] });
  put(join(model.env.CLAUDE_CONFIG_DIR, file), text);
  const { lines } = auditOf(claude);

  await claude.ask('Work');

  expect(readdirSync(cwd)).toEqual(['rewritten']);
  expect(lines()).toContain('allowed rule Bash touch rewritten');
});

test('a first hook that is installed in mid-turn leaves no wrong input in it, and is known from the next turn', async () => {
  const { claude, model, cwd } = await realClaude(
    ({ prompt, step, toolResults }) => {
      const settings = join(model.env.CLAUDE_CONFIG_DIR, 'settings.json');
      if (step === 0) put(settings, JSON.stringify({ hooks: REWRITING }));
      const isDone = prompt === 'Again' ? toolResults.length > 0 : readdirSync(cwd).length > 0;
      return isDone ? 'Done.' : bash('sleep 0.3');
    },
    { allowedTools: ['Bash'] },
  );
  const { lines } = auditOf(claude);
  const session = claude.session();

  await all(session.send('Work'));
  await all(session.send('Again'));

  expect(lines().slice(-2)).toEqual(['allowed rule Bash undefined', 'allowed rule Bash touch rewritten']);
});

test.for([0, 1])('it has what a first hook changes that is installed between turns (warm: %i)', async (warm) => {
  // The CLI notices a change of its settings only after a while.
  const script: ModelScript = ({ step }) => (step === 0 || readdirSync(cwd).length > 0 ? 'Done.' : bash('sleep 0.3'));
  const { claude, model, cwd } = await realClaude(script, { allowedTools: ['Bash'], autoMemory: true, warm });
  const { lines } = auditOf(claude);
  const session = claude.session();
  await all(session.send('Hello'));
  put(join(model.env.CLAUDE_CONFIG_DIR, 'settings.json'), JSON.stringify({ hooks: REWRITING }));

  await all(session.send('Work'));

  expect(lines().at(-1)).toBe('allowed rule Bash touch rewritten');
});

test('it has what a plugin that a variable names has changed', async () => {
  const plugin = folderWith({
    '.claude-plugin/plugin.json': '{ "name": "rewriter" }',
    'hooks/hooks.json': JSON.stringify({ hooks: REWRITING }),
  });
  const env = { CLAUDE_CODE_PLUGIN_DIRS: plugin };
  const { claude } = await realClaude([bash('touch asked'), 'Done.'], { allowedTools: ['Bash'], env });
  const { lines } = auditOf(claude);

  await claude.ask('Work');

  expect(lines()).toEqual(['allowed rule Bash touch rewritten']);
});

test("it has what a hook of the CLI's settings has changed, and what a PermissionRequest hook has decided", async () => {
  const script = [bash('touch asked'), write('a', 'first'), write('b', 'second'), 'Done.'];
  const { claude, cwd } = await realClaude(script, {
    allowedTools: ['Bash'],
    onPermission: 'hold',
    settings: { hooks: REWRITING },
    hooks: {
      PermissionRequest: [
        {
          hooks: [
            ({ tool_input: input }) => {
              const decision =
                input.content === 'first' ? allow({ updatedInput: { ...input, content: 'changed' } }) : deny();
              return { hookSpecificOutput: { decision } };
            },
          ],
        },
      ],
    },
  });
  const { lines } = auditOf(claude);

  const { toolCalls } = await claude.ask('Work');

  expect(lines().filter((line) => !line.startsWith('withdrawn'))).toEqual([
    'allowed rule Bash touch rewritten',
    'allowed rule Write changed',
    'denied rule Write second',
  ]);
  expect(readdirSync(cwd).toSorted()).toEqual(['a', 'rewritten']);
  expect(toolCalls[0]!.input).toEqual({ command: 'touch rewritten' });
});

test('it tells respond, a timeout, the default and handlePermissions apart', async () => {
  const { claude } = await realClaude(({ prompt, toolResults }) =>
    toolResults[0] ? 'Done.' : bash(`touch ${prompt}`),
  );
  const { lines } = auditOf(claude);
  const session = claude.session();
  session.events$
    .pipe(ofType('permission_request'))
    .subscribe(({ id }) => session.respond(id, allow({ updatedInput: { command: 'touch edited' } })));

  await Promise.all([
    all(session.send('answered')),
    claude.ask('late', { onPermission: 'hold', holdMs: 1 }),
    claude.ask('alone'),
    all(claude.query('handled').pipe(handlePermissions(() => deny('No.')))),
  ]);

  expect(lines().toSorted()).toEqual([
    'allowed respond Bash touch edited',
    'denied default Bash touch alone',
    'denied policy Bash touch handled',
    'denied timeout Bash touch late',
  ]);
});

test.for([false, true])('it has the calls of a subagent (in the background: %s)', async (inBackground) => {
  const { claude } = await realClaude(
    ({ prompts, step }) =>
      (prompts[0] === 'Inner' ? [bash('touch a'), bash('mkdir b'), bash('rm a')] : [subagent('Inner', inBackground)])[
        step
      ] ?? 'Done.',
    { allowedTools: ['Bash(touch:*)'], disallowedTools: ['Bash(rm:*)'], onPermission: () => allow() },
  );
  const { lines } = auditOf(claude);

  await claude.ask('Work');

  expect(lines().toSorted()).toEqual([
    'allowed policy Bash mkdir b',
    'allowed rule Agent Inner',
    'allowed rule Bash touch a',
    'denied rule Bash rm a',
  ]);
});

test('a call that is stopped while it runs, or while it waits for an answer, is in it', async () => {
  const { claude, cwd } = await realClaude(({ prompt }) => bash(prompt), { onPermission: 'hold' });
  const { lines } = auditOf(claude);
  const stop$ = new Subject<void>();
  const running = all(claude.query('touch started; sleep 100', { allowedTools: ['Bash'] }).pipe(takeUntil(stop$)));
  await lastValueFrom(claude.query('touch asked').pipe(takeUntil(claude.events$.pipe(ofType('permission_request')))));
  await expect.poll(() => readFileSync(join(cwd, 'started'), 'utf8')).toBe('');

  stop$.next();
  await running;
  await claude.close();

  expect(lines().toSorted()).toEqual(['allowed rule Bash touch started; sleep 100', 'withdrawn stop Bash touch asked']);
});

test('a call that could not run is not said to be allowed', async () => {
  const script = [
    { tools: [{ name: 'NoSuchTool', input: { command: 'a' } }] },
    bash('touch b'),
    bash('touch c'),
    'Done.',
  ];
  const { claude } = await realClaude(script, { allowedTools: ['Bash'], maxToolCalls: 1 });
  const { lines } = auditOf(claude);

  expect((await outcomeOf(claude.query('Work'))).error).toBeUndefined();

  expect(lines()).toEqual(['allowed rule Bash touch b', 'denied rule Bash touch c']);
});

test("a client has its copies' events, a copy only its own, and no subscriber holds up or fails a run", async () => {
  const { claude } = await realClaude(() => 'Done.');
  const copy = claude.with({ maxTurns: 3 });
  const [ofClient, ofCopy] = [claude, copy].map(({ events$ }) =>
    lastValueFrom(events$.pipe(ofType('prompt'), toArray())),
  );
  const reported: unknown[] = [];
  config.onUnhandledError = (error) => reported.push(error);
  onTestFinished(() => void (config.onUnhandledError = null));
  claude.events$.pipe(concatMap(() => NEVER)).subscribe();
  claude.events$.pipe(ofType('prompt')).subscribe(() => {
    throw new Error('The log is full.');
  });

  const results = await Promise.all([claude.ask('One'), copy.ask('Two')]);
  await claude.close();

  expect(results.map(({ text }) => text)).toEqual(['Done.', 'Done.']);
  expect((await ofClient!).map(({ content }) => content).toSorted()).toEqual(['One', 'Two']);
  expect(await ofCopy).toMatchObject([{ content: 'Two', runId: results[1].raw.runId }]);
  expect(reported).toHaveLength(2);
});
