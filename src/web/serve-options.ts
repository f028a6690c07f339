import { ClaudeError } from '../operators/index.js';
import type { ViewOptions } from './public-view.js';

/** What a browser may do, beyond sending, steering and stopping turns, and answering one request at a time. */
export interface ServeOptions extends ViewOptions {
  /** Lets it allow a kind of call for the rest of the session. The server picks the rule. Default: false. */
  readonly allowForSession?: boolean;
  /** Lets it change a call's input, and so run any command that it likes. Default: false. */
  readonly allowUpdatedInput?: boolean;
  /** Lets it put files back in a rewind, which overwrites them with no approval. Default: false. */
  readonly allowRewindFiles?: boolean;
  /** The size of the largest command. Default: 8 MiB. */
  readonly maxBodyBytes?: number;
  /** How many prompts may wait for their turn. Default: 20. */
  readonly maxQueued?: number;
}

export type ServeSettings = ServeOptions & { readonly maxBodyBytes: number; readonly maxQueued: number };

export function withDefaults(options: ServeOptions): ServeSettings {
  const { maxBodyBytes = 8 * 2 ** 20, maxQueued = 20 } = options;
  for (const [name, limit] of Object.entries({ maxBodyBytes, maxQueued })) {
    if (typeof limit !== 'number' || !(limit >= 1)) {
      throw new ClaudeError('invalid_options', `"${name}" must be a number, 1 or more.`);
    }
  }
  return { ...options, maxBodyBytes, maxQueued };
}
