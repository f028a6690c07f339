// The real CLI fixes a small bug in a temporary folder.
//
//   npm start                  on a scripted model, with no account and no input
//   npm start -- "a prompt"    on your own account, and you give the approvals
import { lastValueFrom } from 'rxjs';
import { allow, ClaudeError, createClaude, enforceBudget, handlePermissions, result } from 'rxclaude';
import type { PermissionPolicy } from 'rxclaude';
import { scripted, temporaryFolder } from '../support/rehearsal.js';
import { show } from '../support/show.js';
import { ctrlC, describe, openKeyboard, printLine } from '../support/terminal.js';
import { FILES, scriptFor, TASK } from './project.js';

const CAP_USD = 1;
const ownPrompt = process.argv.slice(2).join(' ');
const signal = ctrlC();

await using folder = await temporaryFolder(FILES);
await using model = ownPrompt ? undefined : await scripted(scriptFor(folder.path));
using keyboard = ownPrompt ? openKeyboard() : undefined;
await using claude = createClaude({ ...model?.options, cwd: folder.path, signal });

const approveAll: PermissionPolicy = (request) => {
  printLine(`${describe(request)}\n    Allowed by the demo.`);
  return allow();
};

if (ownPrompt) printLine(`This runs on your own account, and stops at about $${CAP_USD}.\n`);
printLine(`A temporary folder holds ${Object.keys(FILES).join(' and ')}.\n> ${ownPrompt || TASK}\n`);

const answer$ = claude
  .query(ownPrompt || TASK)
  .pipe(handlePermissions(keyboard?.approve ?? approveAll), enforceBudget(CAP_USD), show(), result());

try {
  const { toolCalls, costUsd } = await lastValueFrom(answer$);
  printLine(`\nDone. Tool calls: ${toolCalls.length}. Cost: $${costUsd.toFixed(4)}.`);
  if (!ownPrompt) printLine('To try it on your own account: npm start -- "Fix the bug in median.mjs"');
} catch (error) {
  if (!(error instanceof ClaudeError)) throw error;
  printLine(`\n${error.code}: ${error.message}`);
  process.exitCode = signal.aborted ? 130 : 1;
}
