import type { Prompt } from '../events/prompt.js';
import type { Options, QueryOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { Captured } from '../process/capture.js';
import type { Command } from '../process/spawn.js';
import type { Context } from './context.js';
import { interactiveLaunch } from './interactive-launch.js';
import type { Isolated, IsolatedOptions, Isolation } from './isolated.js';
import type { RawOptions } from './raw.js';
import type { Subcommands } from './subcommand-types.js';
import { createSubcommands } from './subcommands.js';
import { preview } from './traced.js';
import type { VersionInfo } from './version.js';

/** What a client does besides conversations. The client's `timeoutMs`, `signal`, `env` and `cwd` apply throughout. */
export interface Commands extends Subcommands {
  /** The dry run: the command that `query` would start, with secrets masked. It starts and creates nothing. */
  describe(prompt: Prompt, options?: QueryOptions): Command;
  /** The dry run of `interactive`. */
  describeInteractive(options?: QueryOptions): Command;
  /** Hands the terminal to the CLI, and gives its exit code. An option that cannot work there is refused. */
  interactive(options?: QueryOptions): Promise<number>;
  /** The CLI's version, and where it stands against `testedVersions`. Below `minimum`, it is a `version` error. */
  version(options?: { readonly minimum?: string | undefined }): Promise<VersionInfo>;
  /**
   * Runs any subcommand and captures it, whatever its exit code. A first word that the CLI does not list is refused,
   * since the CLI would run it as a paid prompt.
   */
  raw(args: readonly string[], options?: RawOptions): Promise<Captured>;
  /**
   * Makes a private home that holds only a copy of a sign-in, and gives `work` the options that lead there. However
   * the work ends, tokens that the CLI has renewed are written back, and the home is removed.
   *
   * @example
   * const { value } = await claude.isolated((home) => claude.ask('What is 2 + 2?', home));
   */
  isolated<Value>(work: (home: Isolation) => PromiseLike<Value>, options?: IsolatedOptions): Promise<Isolated<Value>>;
  /** Renews a stored sign-in, with no model call. It gives `false`, and leaves the file alone, if that fails. */
  refresh(options?: IsolatedOptions): Promise<boolean>;
}

/** Most programs call none of these, so their code is loaded on first use. */
export function createCommands(context: Context): Commands {
  const forQuery = (given?: QueryOptions): Options => resolveOptions(context.options, given, 'query');
  return {
    ...createSubcommands(context),
    describe(_prompt, given) {
      const options = forQuery(given);
      return preview(streamingLaunch(options).command, options);
    },
    describeInteractive(given) {
      const options = forQuery(given);
      return preview(interactiveLaunch(options, given).command, options);
    },
    async interactive(given) {
      const options = forQuery(given);
      return (await import('./interactive.js')).interactive({ ...context, options }, interactiveLaunch(options, given));
    },
    version: async (options) => (await import('./version.js')).version(context, options),
    raw: async (args, options) => (await import('./raw.js')).raw(context, args, options),
    isolated: async (work, options) => (await import('./isolated.js')).isolated(context, work, options),
    refresh: async (options) => (await import('./isolated.js')).refresh(context, options),
  };
}
