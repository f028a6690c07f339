import { resolve } from 'node:path';
import { invalidOptions } from '../errors/claude-error.js';
import { configDirOf } from './config-dir.js';

/** A file, or a part of one, that could not be used. */
export interface Skipped {
  /** The file or folder. */
  readonly path: string;
  /** The line, from 1, in a file of JSON lines. */
  readonly line?: number;
  /** What is wrong with it. */
  readonly reason: string;
}

/** How a reader reports what it leaves out. */
export interface SkipOptions {
  /** Called for each file, line or part of a file that is left out. */
  readonly onSkip?: ((skipped: Skipped) => void) | undefined;
}

/** What every reader takes. */
export interface DiskOptions extends SkipOptions {
  /** The CLI's config folder. Default: `CLAUDE_CONFIG_DIR`, else `~/.claude`. */
  readonly configDir?: string | undefined;
}

/** What the readers take whose answer depends on where the CLI runs. */
export interface ProjectOptions extends DiskOptions {
  /** The folder that the CLI would run in. Default: the host's working folder. */
  readonly cwd?: string | undefined;
}

/** A file that the CLI wrote. */
export interface FileInfo {
  /** Where it is. */
  readonly path: string;
  /** Its size. */
  readonly sizeBytes: number;
  /** When it last changed, in ISO 8601. */
  readonly modifiedAt: string;
}

/** One kind of thing that the CLI keeps on disk. `get` gives `Whole`, which can hold more than a list's item. */
export interface Reader<Item, Options = DiskOptions, Whole = Item> {
  /** All of them. A missing folder is an empty list. */
  list(options?: Options): Promise<Item[]>;
  /** The one with this id, or `undefined`. */
  get(id: string, options?: Options): Promise<Whole | undefined>;
}

/** A path inside the config folder. */
export const inConfig = (options: DiskOptions, ...names: string[]): string =>
  resolve(options.configDir ?? configDirOf(process.env), ...names);

/** Gives back an id that is about to become part of a path, and refuses one that could lead out of its folder. */
export function fileName(id: string): string {
  if (typeof id === 'string' && /^(?!\.\.?$)[^/\\:\0]+$/.test(id)) return id;
  throw invalidOptions(`The id ${JSON.stringify(id)} must be a plain file name, with no slash or colon.`);
}

/** A reader of few, small things, whose `get` picks from its `list`. */
export const listReader = <Item, Options extends object>(
  list: (options: Options) => Promise<Item[]>,
  idOf: (item: Item) => string,
): Reader<Item, Options> => ({
  list: (options = {} as Options) => list(options),
  get: async (id, options = {} as Options) => (await list(options)).find((item) => idOf(item) === id),
});
