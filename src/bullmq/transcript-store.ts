import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { exhaustMap, first, noop, Subscription, tap, type Observable } from 'rxjs';
import { isMissing } from '../disk/files.js';
import { ClaudeError } from '../errors/claude-error.js';
import type { Link } from './link.js';

/**
 * One step on a conversation's lock and transcript, of which this worker has stored `offset` bytes. A later attempt at
 * the same run takes the lock at once. A lock that has lapsed is renewed only if nobody has written since.
 */
const STEP_SCRIPT = `
local lock, transcript = unpack(KEYS)
local step, run, attempt, ms, offset, bytes = unpack(ARGV)
local holder, heldBy = unpack(redis.call('HMGET', lock, 'run', 'attempt'))
if holder and (holder ~= run or tonumber(heldBy) > tonumber(attempt)) then return 'lost' end
local isAsLeft = redis.call('STRLEN', transcript) == tonumber(offset)
if step == 'lock' or (step == 'renew' and (holder or isAsLeft)) then
  redis.call('HSET', lock, 'run', run, 'attempt', attempt)
  redis.call('PEXPIRE', lock, ms)
elseif not holder then
  return 'lost'
elseif step == 'unlock' then
  redis.call('DEL', lock)
  redis.call('PUBLISH', lock, '')
elseif offset ~= '0' and redis.call('EXISTS', transcript) == 0 then
  return 'expired'
else
  if offset == '0' then redis.call('SET', transcript, bytes) else redis.call('SETRANGE', transcript, offset, bytes) end
  redis.call('PEXPIRE', transcript, ms)
end
return 'done'
`;

type Step = 'lock' | 'renew' | 'unlock' | 'save';

/** So much of what is stored is compared with the file, to notice when the CLI has rewritten it. */
const OVERLAP_BYTES = 1024;

const transcriptKey = ({ prefix }: Link, sessionId: string): string => `${prefix}:session:${sessionId}:transcript`;

export const storedTranscript = (link: Link, sessionId: string): Promise<Buffer | null> =>
  link.reach(link.redis.getBuffer(transcriptKey(link, sessionId.toLowerCase())));

/** One conversation's transcript in Redis, which one run at a time may write. */
export class TranscriptStore {
  readonly #lockKey: string;
  #renewing = Subscription.EMPTY;
  #storedBytes = 0;
  #storedEnd: Buffer = Buffer.alloc(0);

  constructor(
    private readonly link: Link,
    private readonly sessionId: string,
    private readonly holder: readonly [run: string, attempt: number],
    private readonly keepMs: number,
  ) {
    this.#lockKey = `${link.prefix}:session:${sessionId}:lock`;
  }

  /** Emits when it is this run's turn. The lock is then renewed until `unlock`; a loss shows at the next save. */
  lock(): Observable<unknown> {
    const { link } = this;
    const take = async (): Promise<boolean> => (await this.#step('lock')) === 'done';
    const renewing$ = link.beat$.pipe(exhaustMap(() => this.#step('renew').catch(noop)));
    const keep = (): void => void (this.#renewing = renewing$.subscribe());
    return link.watch(this.#lockKey, take).pipe(first(Boolean), tap(keep));
  }

  /** Notes what Redis holds already, so that it is not sent again. */
  startFrom(stored: Buffer, offset = 0): void {
    this.#storedBytes = offset + stored.length;
    this.#storedEnd = Buffer.from(stored.subarray(-OVERLAP_BYTES));
  }

  /** Stores the whole lines that the file has gained. */
  async save(path: string): Promise<void> {
    const start = this.#storedBytes - this.#storedEnd.length;
    const read = await buffer(createReadStream(path, { start })).catch((error: unknown) => {
      if (isMissing(error)) return undefined;
      throw error;
    });
    if (!read) return;
    if (!read.subarray(0, this.#storedEnd.length).equals(this.#storedEnd)) return this.#saveAnew(path);
    const lines = read.subarray(0, read.lastIndexOf('\n') + 1);
    const outcome = await this.#step('save', this.keepMs, lines.subarray(this.#storedEnd.length));
    if (outcome === 'expired') return this.#saveAnew(path);
    if (outcome === 'lost') {
      throw new ClaudeError('crashed', 'The worker lost its hold on the conversation, so it could not store it.');
    }
    this.startFrom(lines, start);
  }

  async unlock(): Promise<void> {
    this.#renewing.unsubscribe();
    await this.#step('unlock');
  }

  #saveAnew(path: string): Promise<void> {
    this.startFrom(Buffer.alloc(0));
    return this.save(path);
  }

  #step(step: Step, ms = this.link.leaseMs, bytes: Buffer | '' = ''): Promise<'done' | 'lost' | 'expired'> {
    const keys = [this.#lockKey, transcriptKey(this.link, this.sessionId)];
    return this.link.run('session', STEP_SCRIPT, keys, step, ...this.holder, ms, this.#storedBytes, bytes);
  }
}
