import type { RedisConnection } from './redis-connection.js';

const PAGE = 200;

/** Gives a function that yields what a stream has gained since the last call. Each entry holds a JSON list. */
export function streamReader<Item>({ redis }: RedisConnection, key: string): () => AsyncGenerator<Item> {
  let after = '-';
  return async function* () {
    let entries;
    do {
      entries = await redis.xrange(key, after, '+', 'COUNT', PAGE);
      for (const [id, [, json = '[]']] of entries) {
        after = `(${id}`;
        yield* JSON.parse(json) as Item[];
      }
    } while (entries.length === PAGE);
  };
}
