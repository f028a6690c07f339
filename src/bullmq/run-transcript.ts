import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defer, first, firstValueFrom, repeat } from 'rxjs';
import { configDirOf } from '../disk/config-dir.js';
import { projectSlug } from '../disk/folders.js';
import { hasToolResults } from '../disk/transcript.js';
import { invalidOptions } from '../errors/claude-error.js';
import type { HookInput } from '../options/hooks.js';
import type { Options, QueryOptions } from '../options/options.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import { environmentOf } from '../process/environment.js';
import type { Link } from './link.js';
import { storedTranscript, type TranscriptStore } from './transcript-store.js';

/** How often the file is looked at, as it lags behind the CLI's events: for about three seconds. */
const POLLS = { count: 150, delay: 20 };

/** The folder in which a CLI with these options keeps its transcripts. */
export async function transcriptFolder(options: Options): Promise<string> {
  const configDir = configDirOf(environmentOf(streamingLaunch(options).command));
  return join(configDir, 'projects', await projectSlug(options.cwd ?? '.'));
}

/** Moves one run's transcript between Redis and the worker's disk. */
export class RunTranscript {
  /** The file that the CLI writes to, once it is known to be this run's own. */
  #path: string | undefined;
  #forkSource: string | undefined;
  #isInReach = true;

  constructor(
    private readonly link: Link,
    private readonly store: TranscriptStore,
    readonly sessionId: string,
    private readonly folder: string,
  ) {}

  /** Sets the disk up for the job's own prompt, and gives the options that say where the run starts. */
  async begin({ resume, forkSession }: QueryOptions, isRepeat: boolean): Promise<QueryOptions> {
    const { link, sessionId } = this;
    if (resume !== undefined && !forkSession) {
      if (!(await this.restore())) throw unknown(resume);
      return { resume: sessionId };
    }
    if (isRepeat) await rm(this.#ownPath, { force: true });
    else if (await storedTranscript(link, sessionId)) throw invalidOptions(`The "sessionId" ${sessionId} is in use.`);
    if (resume === undefined) return { sessionId };

    const source = await storedTranscript(link, resume);
    if (!source) throw unknown(resume);
    // A copy, since another run may be writing to the conversation's own file.
    this.#forkSource = join(this.folder, `source-of-${sessionId}.jsonl`);
    await this.#write(this.#forkSource, source);
    return { sessionId, resume: this.#forkSource };
  }

  /** Whether the stored conversation holds the results of all these calls, and so can go on here. */
  async restoreWith(toolCalls: readonly string[]): Promise<boolean> {
    return (await this.restore()) && hasToolResults(this.#ownPath, toolCalls);
  }

  async restore(): Promise<boolean> {
    const stored = await storedTranscript(this.link, this.sessionId);
    if (!stored) return false;
    await this.#write((this.#path = this.#ownPath), stored);
    this.store.startFrom(stored);
    return true;
  }

  onPrompt({ session_id, transcript_path }: HookInput): void {
    if (session_id === this.sessionId) this.#path = transcript_path;
  }

  async waitFor({ tool_calls, transcript_path }: HookInput<'PostToolBatch'>): Promise<void> {
    if (!this.#isInReach) return;
    const ids = tool_calls.map(({ tool_use_id }) => tool_use_id);
    const written$ = defer(() => hasToolResults(transcript_path, ids)).pipe(repeat(POLLS), first(Boolean, false));
    // With a `spawn` of the user's own, the file can be on another machine, and is not waited for twice.
    this.#isInReach = (await firstValueFrom(written$)) || existsSync(transcript_path);
  }

  async save(): Promise<void> {
    if (this.#path) await this.store.save(this.#path);
  }

  async finish(): Promise<void> {
    if (this.#forkSource) await rm(this.#forkSource, { force: true });
    await this.save();
  }

  get #ownPath(): string {
    return join(this.folder, `${this.sessionId}.jsonl`);
  }

  async #write(path: string, transcript: Buffer): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    await writeFile(path, transcript, { mode: 0o600 });
  }
}

const unknown = (id: string): Error =>
  invalidOptions(`The fleet has no conversation ${id} to "resume". It was never stored here, or it has expired.`);
