// A reopened session against the live one, on the real CLI.
import { readFileSync } from 'node:fs';
import { allow, slash, toolCalls, type Claude, type Session } from 'rxclaude';
import { readTranscript, sessions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, bash, clisIn, realClaude, subagent } from '../support/client.js';
import { answerTo, outline, pendingIn, stateWhen, successorOf } from '../turns/support.js';
import { partsOf } from './support.js';

async function liveAndReopened(claude: Claude, session: Session) {
  const live = await stateWhen(session);
  await session.close();
  return [live, await stateWhen(successorOf(claude).session({ id: session.id }))];
}

test("a subagent's background command keeps its task and its failure", async () => {
  const inner = [bash('exit 2', { run_in_background: true }), bash('echo next')];
  const { claude } = await realClaude(
    async ({ prompts, step }) => {
      if (prompts[0] !== 'Inner') return step === 0 ? subagent('Inner', false) : 'Done.';
      if (step === 1) await stateWhen(session, ({ tasks }) => tasks.some(({ status }) => status === 'failed'));
      return inner[step] ?? 'Done.';
    },
    { onPermission: () => allow() },
  );
  const session: Session = claude.session();
  await answerTo(session, 'Go');

  for (const state of await liveAndReopened(claude, session)) {
    const call = partsOf(state, 'tool')[0]!.messages![0]!.parts[0]!;
    expect(call).toMatchObject({ status: 'failed' });
    expect(state.tasks).toContainEqual(
      expect.objectContaining({ kind: 'command', status: 'failed', toolUseId: call.id }),
    );
  }
});

test('a call whose process was killed is interrupted', async () => {
  const { claude, cwd } = await realClaude([bash('touch a'), 'Done.'], { retry: { initialMs: 60_000 } });
  const session = claude.session();
  session.submit('Go');
  await pendingIn(session);
  const configDir = claude.defaults().env!.CLAUDE_CONFIG_DIR;
  const transcript = async () => readFileSync((await sessions.get(session.id, { configDir }))!.path!, 'utf8');
  await expect.poll(transcript).toContain('"type":"tool_use"');
  process.kill(clisIn(cwd)[0]!, 'SIGKILL');
  await expect.poll(() => clisIn(cwd)).toEqual([]);
  await session.interrupt();
  await answerTo(session, 'Next');

  for (const state of await liveAndReopened(claude, session)) {
    expect(outline(state)).toEqual(['Go', 'Bash: interrupted', 'Next', 'Done.']);
  }
});

test('/clear leaves no message', async () => {
  const { claude } = await realClaude(['One.', 'Two.']);
  const session = claude.session();
  for (const prompt of ['First', slash('clear'), 'Second']) await answerTo(session, prompt);

  for (const state of await liveAndReopened(claude, session)) expect(outline(state)).toEqual(['Second', 'Two.']);
});

/** Settings with a hook that turns `touch <from>` into `touch <to>`. */
function renaming(from: string, to: string) {
  const output = { hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput: { command: `touch ${to}` } } };
  const command = `if grep -q 'touch ${from}'; then echo '${JSON.stringify(output)}'; fi`;
  return { hooks: { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] } };
}

test("a call has the input that a hook in the settings gave it, a subagent's too", async () => {
  const steps = [bash('touch asked'), bash('touch other'), subagent('Inner', false)];
  const { claude } = await realClaude(
    ({ prompts, step }) => (prompts[0] === 'Inner' ? steps.slice(0, 1) : steps)[step] ?? 'Done.',
    { settings: renaming('asked', 'ran'), allowedTools: ['Bash'] },
  );
  const session = claude.session();
  await answerTo(session, 'Go');

  for (const state of await liveAndReopened(claude, session)) {
    const [changed, other, agent] = partsOf(state, 'tool');
    expect([changed, other, agent!.messages![0]!.parts[0]]).toMatchObject([
      { status: 'completed', input: { command: 'touch ran' }, decision: { outcome: 'allowed', by: 'rule' } },
      { input: { command: 'touch other' } },
      { input: { command: 'touch ran' } },
    ]);
  }
  const { path } = (await sessions.get(session.id, { configDir: claude.defaults().env!.CLAUDE_CONFIG_DIR }))!;
  expect((await all(readTranscript(path!).pipe(toolCalls())))[0]!.input).toEqual({ command: 'touch ran' });
});

test('subagents that ran in the foreground are tasks, however they ended', async () => {
  const steps = [subagent('Fine', false), subagent('Broken', false), subagent('Slow', false)];
  const { claude } = await realClaude(
    ({ prompts: [prompt], step }) => {
      if (prompt === 'Go') return steps[step]!;
      if (prompt === 'Slow') void session.interrupt();
      return prompt === 'Fine' ? 'Done.' : prompt === 'Slow' ? { text: 'Never ends', fault: 'hang' } : { status: 400 };
    },
    { apiRetries: 0 },
  );
  const session: Session = claude.session();
  session.submit('Go');
  await stateWhen(session, ({ status }) => status === 'interrupted');

  const [live, reopened] = await liveAndReopened(claude, session);

  expect(live!.tasks.map(({ status }) => status)).toEqual(['completed', 'failed', 'stopped']);
  expect(reopened!.tasks).toEqual(live!.tasks);
});

test('usage has the tokens of the turns that were rewound', async () => {
  const { claude } = await realClaude(() => 'Fine.');
  const session = claude.session();
  await answerTo(session, 'First');
  await answerTo(session, 'Second');
  await session.rewind((await stateWhen(session)).messages[2]!.id);
  await answerTo(session, 'Third');

  for (const state of await liveAndReopened(claude, session)) {
    expect([outline(state), state.usage.outputTokens]).toEqual([['First', 'Fine.', 'Third', 'Fine.'], 300]);
  }
});

test('a forked skill shows once if it was retried, and twice if it was sent twice', async () => {
  const cwd = folderWith({ '.claude/skills/apart/SKILL.md': '---\ndescription: Apart\ncontext: fork\n---\nDo it' });
  const { claude } = await realClaude([{ status: 500 }, 'Done.', 'Again.'], {
    cwd,
    settingSources: ['project'],
    apiRetries: 0,
    retry: { initialMs: 1 },
  });
  const session = claude.session();
  await answerTo(session, slash('apart'));
  await answerTo(session, slash('apart'));

  const [live, reopened] = await liveAndReopened(claude, session);

  expect(outline(reopened!)).toEqual(outline(live!));
  expect(outline(live!).slice(-3)).toEqual(['Done.', '/apart', 'Again.']);
});

test('a fork of a compacted conversation is listed by its own first prompt', async () => {
  const { claude } = await realClaude(() => 'Fine.');
  const session = claude.session();
  for (const prompt of ['First', slash('compact')]) await answerTo(session, prompt);
  await session.close();

  const { sessionId } = await claude.ask('Aside', { resume: session.id, forkSession: true });

  const listed = await sessions.list({ configDir: claude.defaults().env!.CLAUDE_CONFIG_DIR });
  expect(listed.find(({ id }) => id === sessionId)?.firstPrompt).toBe('Aside');
});
