import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { history, jobs, sessions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { folderWith, MODEL, scriptedModel } from '../support/cli.js';
import { realCli, skipLog } from './real-cli.js';

test('a background job leaves its state, its timeline and a line of prompt history', async () => {
  // The CLI counts a job as done once a reply has a line that starts like this.
  const model = await scriptedModel(() => 'result: said');
  const cli = realCli(model, folderWith());
  const { configDir, cwd } = cli.at;
  const trusted = {
    hasCompletedOnboarding: true,
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
    customApiKeyResponses: { approved: [model.env.ANTHROPIC_API_KEY], rejected: [] },
  };
  writeFileSync(join(configDir, '.claude.json'), JSON.stringify(trusted));

  try {
    expect(await cli.subcommand(`--model=${MODEL}`, '--bg', 'Say done')).toMatchObject({ exitCode: 0 });
    await expect.poll(() => jobs.list(cli.at)).toMatchObject([{ state: 'done', intent: 'Say done', cwd }]);
    const { skipped, onSkip } = skipLog();
    const { id, sessionId } = (await jobs.list({ configDir, onSkip }))[0]!;
    await expect.poll(async () => (await jobs.get(id, cli.at))?.timeline.at(-1)).toMatchObject({ state: 'done' });
    await expect.poll(() => history.get(sessionId!, cli.at)).toMatchObject([{ display: 'Say done', project: cwd }]);
    await expect.poll(() => sessions.get(sessionId!, cli.at)).toMatchObject({ firstPrompt: 'Say done' });
    expect(skipped).toEqual([]);
  } finally {
    // The daemon belongs to this config folder alone.
    for (const { id } of await jobs.list(cli.at)) await cli.subcommand('stop', id);
    await cli.subcommand('daemon', 'stop', '--any');
  }
});
