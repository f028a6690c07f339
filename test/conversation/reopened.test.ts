// A reopened session against the live one, on the real CLI.
import { readFileSync } from 'node:fs';
import { allow, slash, type Claude, type Session } from 'rxclaude';
import { sessions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { bash, clisIn, realClaude, subagent } from '../support/client.js';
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
