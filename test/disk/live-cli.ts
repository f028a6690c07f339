import { randomUUID } from 'node:crypto';
import type { RealCli } from './real-cli.js';

/** One process of the real CLI, driven a step at a time. */
export function converse(cli: RealCli, ...args: string[]) {
  const child = cli.start('--allowedTools=Bash', '--permission-mode=default', ...args);
  const lines = child[Symbol.asyncIterator]();
  const frames: any[] = [];
  const write = (frame: object) => child.stdin.write(`${JSON.stringify(frame)}\n`);

  async function until(type: string) {
    for (let next = await lines.next(); !next.done; next = await lines.next()) {
      frames.push(JSON.parse(next.value));
      if (frames.at(-1).type === type) return frames.at(-1);
    }
  }

  function send(content: unknown, more?: object) {
    const uuid = randomUUID();
    write({ type: 'user', uuid, message: { role: 'user', content }, ...more });
    return uuid;
  }

  async function control(request: object) {
    write({ type: 'control_request', request_id: randomUUID(), request });
    return (await until('control_response')).response.response;
  }

  return {
    until,
    send,
    control,
    /** Runs a turn, and gives its prompt's id. */
    async say(content: unknown) {
      const uuid = send(content);
      await until('result');
      return uuid;
    },
    rewind: (target: string, latest = target) =>
      control({ subtype: 'rewind_conversation', target_message_uuid: target, last_seen_user_message_uuid: latest }),
    /** Ends the process, and gives all that it wrote. */
    async end() {
      child.stdin.end();
      await until('the end');
      await child;
      return frames;
    },
  };
}
