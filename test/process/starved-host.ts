// A host that asks with no descriptor to spare, then with one more each time, until it is answered.
import { closeSync, openSync } from 'node:fs';
import { createClaude, type ClaudeError } from 'rxclaude';

const claude = createClaude();
if (process.argv[2] === 'after a first run') await claude.ask('Work');
const held: number[] = [];
try {
  for (;;) held.push(openSync('/dev/null', 'r'));
} catch {
  // There are none left.
}

const endings = new Set<string>();
while (!endings.has('Done.') && held.length > 0) {
  endings.add(
    await claude.ask('Work').then(
      ({ text }) => text,
      ({ code, retryable, message }: ClaudeError) => `${code} ${retryable} ${message.includes('EMFILE')}`,
    ),
  );
  closeSync(held.pop()!);
}
held.forEach((descriptor) => closeSync(descriptor));
console.log([...endings].join('\n'));
