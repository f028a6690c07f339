// Edits many files, four at a time, under one cap. Ctrl-C stops the runs, and still prints the report.
//
//   npx tsx examples/batch/main.ts [--usd 0.05]                         sample files, on a scripted model
//   npx tsx examples/batch/main.ts --usd 5 "Add doc comments" src/*.ts  your files, on your own account
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { lastValueFrom, tap } from 'rxjs';
import { createBudget, createClaude, type ClientOptions } from 'rxclaude';
import { scripted, temporaryFolder } from '../support/rehearsal.js';
import { ctrlC } from '../support/terminal.js';
import { editFiles } from './edit-files.js';
import { progressBar, report } from './report.js';
import { FILES, INSTRUCTION, script } from './sample.js';

const { values, positionals } = parseArgs({ options: { usd: { type: 'string' } }, allowPositionals: true });
const isSample = positionals.length === 0;
const [instruction, ...names] = isSample ? [INSTRUCTION, ...Object.keys(FILES)] : positionals;
if (!instruction || names.length === 0) throw new Error('Give an instruction, and then the files to edit.');
const usd = Number(values.usd ?? 2);
const signal = ctrlC();

await using folder = isSample ? await temporaryFolder(FILES) : undefined;
await using model = isSample ? await scripted(script) : undefined;
const cwd = folder?.path ?? process.cwd();
const options: ClientOptions = {
  ...model?.options,
  cwd,
  tools: ['Read', 'Edit'],
  permissionMode: 'acceptEdits',
  // A request reserves the most that it can cost, so this is what lets four go at once under a small cap.
  maxOutputTokens: 8000,
};

// For many machines, give `options` to the workers, and put a fleet and its budget on this line.
const [source, budget] = [createClaude(options), createBudget({ usd })];

const files = names.map((name) => resolve(cwd, name));
const outcomes = await lastValueFrom(
  editFiles(source, budget, { instruction, files, signal }).pipe(
    tap(({ length }) => process.stderr.write(`\r${progressBar(length, files.length, budget.spentUsd)}`)),
  ),
);
await source.close();

console.log(`\n\n${report(outcomes, cwd, budget)}`);
const hasFailed = outcomes.some(({ status }) => status !== 'edited' && status !== 'unchanged');
process.exitCode = signal.aborted ? 130 : Number(hasFailed);
