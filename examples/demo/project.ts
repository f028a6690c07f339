import { join } from 'node:path';
import type { ModelScript } from 'rxclaude/testing';

export const TASK = '`node check.mjs` fails. Fix the bug.';

export const FILES = {
  'median.mjs': `export function median(numbers) {
  const sorted = [...numbers].sort();
  return sorted[Math.floor(sorted.length / 2)];
}
`,
  'check.mjs': `import { median } from './median.mjs';

const found = median([3, 9, 100]);
console.log(found === 9 ? 'PASS: the median is 9' : \`FAIL: the median is 9, not \${found}\`);
process.exitCode = found === 9 ? 0 : 1;
`,
};

/** What the scripted model says and asks for, request by request. */
export function scriptFor(folder: string): ModelScript {
  const file_path = join(folder, 'median.mjs');
  const check = { name: 'Bash', input: { command: 'node check.mjs' } };
  const fix = { name: 'Edit', input: { file_path, old_string: '.sort()', new_string: '.sort((a, b) => a - b)' } };
  return [
    { text: 'I will run the check, and read the code.', tools: [check, { name: 'Read', input: { file_path } }] },
    { text: 'sort() compares numbers as text, so 100 comes before 3. It needs a comparator.', tools: [fix] },
    { text: 'Now the check again.', tools: [check] },
    { text: 'Fixed: median() now sorts by value.' },
  ].map((reply) => ({ ...reply, wordDelayMs: 25 }));
}
