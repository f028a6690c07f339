// Reviews an untrusted pull request in a sealed run, and exits with 1 if it finds a blocker.
//
//   npx tsx examples/review-bot/main.ts            a hostile sample, on a scripted model
//   npx tsx examples/review-bot/main.ts pr.json    { title, diff, files }, on your own sign-in
import { readFile } from 'node:fs/promises';
import { createBudget, createClaude } from 'rxclaude';
import { scripted } from '../support/rehearsal.js';
import { printLine } from '../support/terminal.js';
import { PullRequest, review } from './review.js';
import { PULL_REQUEST, script } from './sample.js';

const [path] = process.argv.slice(2);
const pullRequest = path ? PullRequest.parse(JSON.parse(await readFile(path, 'utf8'))) : PULL_REQUEST;

await using model = path ? undefined : await scripted(script);
await using claude = createClaude({ ...model?.options, budget: createBudget({ usd: 1 }) });

const { output, toolCalls, costUsd } = await review(claude, pullRequest);

for (const { name, input, isError } of toolCalls) if (isError) printLine(`refused  ${name} ${JSON.stringify(input)}`);
for (const { severity, file, line, message } of output.findings) {
  printLine(`${severity.padEnd(8)} ${file}:${line}  ${message}`);
}
printLine(`\nThe review cost $${costUsd.toFixed(4)}.`);
process.exitCode = Number(output.findings.some(({ severity }) => severity === 'blocker'));
