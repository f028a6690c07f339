// Kills, drains and restarts a service on the real CLI at seeded moments, and then looks for what was lost or done twice.
// Linux only.    npm run soak:restart -- [tasks = 200] [seed = 1] [disk | redis]
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startRedis } from '../test/bullmq/redis.js';
import { soak } from './restart/soak.js';

const [tasks = 200, seed = 1] = process.argv.slice(2, 4).map(Number);

for (const store of process.argv[4] ? [process.argv[4]] : ['disk', 'redis']) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'rxclaude-soak-')));
  const redis = store === 'redis' ? await startRedis() : undefined;
  const began = Date.now();
  const { faults, counts } = await soak({ tasks, seed, root, redisUrl: redis?.url }).finally(() => redis?.close());
  console.log(`${tasks} tasks on ${store} in ${Math.round((Date.now() - began) / 1000)} s, seed ${seed}:`, counts);
  if (faults.length === 0) {
    console.log('No prompt or approval was lost, no call ran twice, and no process was left.');
    rmSync(root, { recursive: true });
  } else {
    console.log(`${faults.join('\n')}\nThe transcripts and a trace are in ${root}.`);
    process.exitCode = 1;
  }
}
