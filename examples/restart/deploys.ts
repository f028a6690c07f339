// Plays the user, and the platform that restarts the service at the worst moments.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { first, firstValueFrom, fromEvent, interval, shareReplay, takeUntil } from 'rxjs';
import { scripted, temporaryFolder } from '../support/rehearsal.js';
import { FILES, script } from './script.js';

await using folder = await temporaryFolder(FILES);
await using model = await scripted(script);
const log = join(folder.path, 'log');

function startService(name: string) {
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1]!, 'serve', folder.path], {
    env: { ...process.env, ...model.options.env, ANTHROPIC_MODEL: model.options.model },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const line$ = fromEvent(createInterface(child.stdout), 'line', String).pipe(takeUntil(closed), shareReplay());
  line$.subscribe((line) => console.log(`  ${name}: ${line}`));
  return {
    send: (line: string) => child.stdin.write(`${line}\n`),
    says: (start: string) => firstValueFrom(line$.pipe(first((line) => line.startsWith(start)))),
    async end(signal: NodeJS.Signals) {
      child.kill(signal);
      await closed;
    },
  };
}

const one = startService('first');
one.send('Build and publish the release.');
await firstValueFrom(interval(20).pipe(first(() => existsSync(log))));
console.log('A deploy comes in the middle of the build.');
await one.end('SIGTERM');

const two = startService('second');
await two.says('Waiting for approval');
console.log('The service is killed before anybody has answered.');
await two.end('SIGKILL');

const three = startService('third');
await three.says('Waiting for approval');
console.log('The user approves.');
three.send('yes');
await three.says('Answer');
await three.end('SIGTERM');

console.log(`What ran: ${readFileSync(log, 'utf8').trim().split('\n').join(', ')}.`);
