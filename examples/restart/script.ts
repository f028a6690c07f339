import type { ModelScript } from 'rxclaude/testing';

export const FILES = {
  'build.sh': 'echo build >> log; sleep 1',
  'publish.sh': 'echo publish >> log',
};

/** The scripted model builds and then publishes. Like a real one, it repeats a call that it is told was not run. */
export const script: ModelScript = ({ body }) => {
  const done = JSON.stringify(body.messages).match(/"is_error":false/g)?.length ?? 0;
  const file = Object.keys(FILES)[done];
  return file ? { tools: [{ name: 'Bash', input: { command: `sh ${file}` } }] } : 'It is built and published.';
};
