import type { Prompt } from '../events/prompt.js';
import type { Options, QueryOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { Command, Spawn } from '../process/spawn.js';
import { preview } from './traced.js';

/** What a client does besides conversations. */
export interface Commands {
  /** The dry run: the command that `query` would start, with secrets masked. It starts and creates nothing. */
  describe(prompt: Prompt, options?: QueryOptions): Command;
}

export function createCommands(context: { options: Options; spawn: Spawn }): Commands {
  return {
    describe(_prompt, given) {
      const options = resolveOptions(context.options, given, 'query');
      return preview(streamingLaunch(options).command, options);
    },
  };
}
