// The CLI works on a transcript of its own, which a worker has no use for once the store has it.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { SessionKey, SessionStore } from '../index.js';
import { projectKeyOf, streamingLaunch, transcriptEntries, type Options } from '../internal.js';

const namesIn = (folder: string, recursive = false): string[] =>
  existsSync(folder) ? readdirSync(folder, { recursive, encoding: 'utf8' }) : [];

/** Where the CLI says what kind of subagent a transcript is of. */
const metaOf = (path: string): string => path.replace(/jsonl$/, 'meta.json');

function removeIfEmpty(folder: string): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isDirectory() && namesIn(folder).length === 0) rmdirSync(folder);
}

/** The size of a transcript's file, if the store has every line of it. */
async function sizeIfStored(store: SessionStore, key: SessionKey, path: string): Promise<number | undefined> {
  const [bytes, loaded] = await Promise.all([readFile(path), store.load(key)]);
  const stored = loaded ?? [];
  const uuids = new Set(stored.map(({ uuid }) => uuid));
  const bookkeeping = stored.filter(({ uuid }) => !uuid);
  const isStored = transcriptEntries(bytes).every((entry) =>
    entry.uuid ? uuids.has(entry.uuid) : bookkeeping.some((other) => isDeepStrictEqual(other, entry)),
  );
  const lacksMeta = existsSync(metaOf(path)) && !bookkeeping.some(({ type }) => type === 'agent_metadata');
  return isStored && !lacksMeta ? bytes.length : undefined;
}

/**
 * One job's use of this machine's copy of a conversation. Workers can share a config folder, and a fork takes no lock on
 * its source, so each job that uses a copy has a file in a folder for that copy. A transcript with no such folder is not
 * the fleet's.
 */
export class LocalCopy {
  readonly #configDir: string;
  readonly #users: string;
  readonly #key: SessionKey;

  constructor(
    private readonly store: SessionStore,
    options: Options,
    sessionId: string,
    private readonly job: { readonly id: string; readonly attempt: number },
  ) {
    this.#configDir = streamingLaunch(options).configDir;
    this.#users = join(this.#configDir, 'rxclaude-fleet', sessionId);
    this.#key = { projectKey: projectKeyOf(options.cwd), sessionId };
  }

  /** A later attempt at the job takes the place of an earlier one, whose worker may have died. */
  get #mark(): string {
    return join(this.#users, encodeURIComponent(this.job.id));
  }

  /** Call it before the run. It gives false for a transcript that is not the fleet's, and where nothing can be written. */
  claim(): boolean {
    try {
      if (this.#stems().length > 0 && !existsSync(this.#users)) return false;
      mkdirSync(this.#users, { recursive: true, mode: 0o700 });
      writeFileSync(this.#mark, `${this.job.attempt}`);
      return true;
    } catch {
      return false;
    }
  }

  /** Removes the copy, unless another job uses it or the store lacks a line of it. The next job to use it then does. */
  async release(): Promise<void> {
    if (readFileSync(this.#mark, 'utf8') !== `${this.job.attempt}`) return;
    rmSync(this.#mark);
    const stems = this.#stems();
    const files = stems.flatMap((stem) => this.#transcriptsOf(stem));
    const sizes = await Promise.all(files.map(({ key, path }) => sizeIfStored(this.store, key, path)));

    // From here on nothing waits, so that no job begins between the look and the removal.
    if (namesIn(this.#users).length > 0 || files.some(({ path }, at) => statSync(path).size !== sizes[at])) return;
    for (const { path } of files) {
      rmSync(path);
      rmSync(metaOf(path), { force: true });
    }
    const rest = stems.flatMap((stem) => [stem, ...namesIn(stem, true).map((name) => join(stem, name))]);
    const sessionEnv = join(this.#configDir, 'session-env', this.#key.sessionId);
    for (const path of [...rest.sort().reverse(), sessionEnv, this.#users]) removeIfEmpty(path);
  }

  /** Its paths without `.jsonl`. The CLI moves a transcript to another project when it enters a worktree. */
  #stems(): string[] {
    const projects = join(this.#configDir, 'projects');
    return namesIn(projects)
      .map((project) => join(projects, project, this.#key.sessionId))
      .filter((stem) => existsSync(`${stem}.jsonl`));
  }

  #transcriptsOf(stem: string): { key: SessionKey; path: string }[] {
    const subagents = namesIn(stem, true)
      .filter((name) => name.startsWith(`subagents${sep}`) && name.endsWith('.jsonl'))
      .map((name) => ({
        key: { ...this.#key, subpath: name.slice(0, -'.jsonl'.length).replaceAll(sep, '/') },
        path: join(stem, name),
      }));
    return [...subagents, { key: this.#key, path: `${stem}.jsonl` }];
  }
}
