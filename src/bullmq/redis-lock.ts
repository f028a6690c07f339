import {
  concatWith,
  defer,
  exhaustMap,
  finalize,
  first,
  ignoreElements,
  noop,
  of,
  switchMap,
  type Observable,
} from 'rxjs';
import { ClaudeError } from '../index.js';
import type { RedisConnection } from './redis-connection.js';

/** Answers 1 if `token` holds the lock, or did until this step released it. */
const LOCK_SCRIPT = `
local lock = KEYS[1]
local step, token, leaseMs = unpack(ARGV)
if step == 'take' then redis.call('SET', lock, token, 'NX') end
if redis.call('GET', lock) ~= token then return 0 end
if step ~= 'release' then return redis.call('PEXPIRE', lock, leaseMs) end
redis.call('PUBLISH', lock, '')
return redis.call('DEL', lock)
`;

/**
 * Emits once `token` holds the lock, and renews it, with `alsoRenew`, until it is unsubscribed, which releases it.
 * It errors when the lock is lost, and when Redis has been out of reach for a lease.
 */
export function lock$(connection: RedisConnection, key: string, token: string, alsoRenew = noop): Observable<true> {
  const step = async (name: 'take' | 'renew' | 'release'): Promise<boolean> =>
    (await connection.run<number>('lock', LOCK_SCRIPT, [key], name, token, connection.leaseMs)) === 1;

  async function renew(): Promise<void> {
    alsoRenew();
    if (!(await step('renew'))) throw new ClaudeError('storage', 'The lock has lapsed, or Redis has lost it.');
  }

  return defer(() => step('take')).pipe(
    switchMap((isHeld) => (isHeld ? of(true) : connection.watch(key, () => step('take')))),
    connection.inReach(),
    first((isHeld): isHeld is true => isHeld),
    concatWith(connection.beat$.pipe(exhaustMap(renew), connection.inReach(), ignoreElements())),
    finalize(() => void step('release').catch(noop)),
  );
}
