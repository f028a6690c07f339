// A worker as a process of its own. Its one argument is JSON: { client, worker }.
import { createClaude } from 'rxclaude';
import { startWorker } from 'rxclaude/bullmq';

const setUp = JSON.parse(process.argv[2]!);
const claude = createClaude(setUp.client);
const worker = startWorker(claude, setUp.worker);

// With nothing left open, the process then ends by itself.
const close = () => void worker.close({ graceMs: 0 }).then(() => claude.close());
process.stdin.on('end', close).resume();
console.log('ready');
