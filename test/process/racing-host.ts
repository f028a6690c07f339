// A host whose last descriptors go after the library has checked for some, as they can to another thread.
import { closeSync, openSync } from 'node:fs';
import { startChild } from '../../src/process/child.js';

const start = () => startChild('/bin/true', [], { stdio: 'pipe' }).exit.catch(({ code }) => code);
const held: number[] = [];
try {
  for (;;) held.push(openSync('/dev/null', 'r'));
} catch {
  // There are none left.
}
const starved = await start();
held.forEach((descriptor) => closeSync(descriptor));
console.log(`${starved}\n${await start()}`);
