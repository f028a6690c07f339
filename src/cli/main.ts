#!/usr/bin/env node
import { constants } from 'node:os';
import { runProgram } from './program.js';

const stopping = new AbortController();

function stop(signal: NodeJS.Signals): void {
  process.exitCode = 128 + constants.signals[signal];
  stopping.abort(signal);
}

// A second signal of a kind finds no handler, and ends this process at once.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.once(signal, stop);
// The reader has gone, as in `rxclaude ... | head -1`, so the rest of the answer is not worth paying for.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => stop('SIGPIPE'));

const exitCode = await runProgram(process.argv.slice(2), stopping.signal);
if (!stopping.signal.aborted) process.exitCode = exitCode;
