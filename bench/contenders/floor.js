// The least that any host must do: start the process, find the newlines and parse the JSON.
import { spawn } from 'node:child_process';
import { once } from 'node:events';

const ARGS = [
  ...['--print', '--input-format=stream-json', '--output-format=stream-json', '--verbose'],
  ...['--include-partial-messages', '--permission-mode=default', '--setting-sources=user'],
];

export function connect({ binary, model, cwd }) {
  return (prompt, onEvent) => {
    const child = spawn(binary, [...ARGS, `--model=${model}`], { cwd, stdio: ['pipe', 'pipe', 'ignore'] });
    child.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content: prompt } })}\n`);
    let held = '';
    child.stdout.setEncoding('utf8').on('data', (chunk) => {
      let start = 0;
      for (let end; (end = chunk.indexOf('\n', start)) >= 0; start = end + 1) {
        const event = JSON.parse(held + chunk.slice(start, end));
        held = '';
        onEvent(event);
        if (event.type === 'result') child.stdin.end();
      }
      held += chunk.slice(start);
    });
    return { done: once(child, 'close'), stop: () => child.kill() };
  };
}
