// A chat with approvals. Ctrl-C interrupts a turn; at the prompt it leaves, as Ctrl-D does.
//
//   npx tsx examples/terminal-chat/main.ts          on a scripted model, in a temporary folder
//   npx tsx examples/terminal-chat/main.ts --live   on your own account, in this folder
import { parseArgs } from 'node:util';
import { catchError, EMPTY, firstValueFrom, lastValueFrom, tap } from 'rxjs';
import { createClaude, turnResults } from 'rxclaude';
import { scripted, temporaryFolder } from '../support/rehearsal.js';
import { show } from '../support/show.js';
import { openKeyboard, printLine } from '../support/terminal.js';
import { script } from './script.js';

const { live } = parseArgs({ options: { live: { type: 'boolean' } } }).values;

await using folder = live ? undefined : await temporaryFolder();
await using model = live ? undefined : await scripted(script);
using keyboard = openKeyboard();
await using claude = createClaude({ ...model?.options, cwd: folder?.path });

// The keyboard answers with yes or no, and only during a turn.
const session = claude.session({
  onPermission: keyboard.approve,
  disallowedTools: ['AskUserQuestion'],
  backgroundTasks: false,
});

const turn = (prompt: string) =>
  session.send(prompt).pipe(
    show(),
    turnResults(),
    tap(({ status }) => status === 'interrupted' && printLine('  Interrupted.')),
    // The session outlives a failed turn.
    catchError((error: Error) => (printLine(`  ${error.message}`), EMPTY)),
  );

const leaving = new AbortController();
let isInTurn = false;
process.on('SIGINT', () => (isInTurn ? void session.interrupt() : leaving.abort()));

for (let prompt; (prompt = await keyboard.ask('', '> ', leaving.signal)) !== undefined;) {
  if (prompt.trim() === '') continue;
  isInTurn = true;
  await lastValueFrom(turn(prompt), { defaultValue: undefined });
  isInTurn = false;
}

const { costUsd } = await firstValueFrom(session.state$);
printLine(`\nThis chat cost $${costUsd.toFixed(4)}.`);
