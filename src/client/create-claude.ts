import type { ClientOptions } from '../options/options.js';
import { buildClient } from './build-client.js';
import type { Claude } from './claude.js';
import { localPlatform } from './local-platform.js';

/**
 * Makes a client. Nothing starts until a run is subscribed to, unless `warm` is set.
 * It throws `invalid_options` for an unknown key or a bad value.
 *
 * @example
 * const claude = createClaude({ model: 'sonnet', retry: { count: 3 } });
 * claude.query('Explain this repository').pipe(textDeltas()).subscribe({ next: print, error: console.error });
 */
export const createClaude = (options?: ClientOptions): Claude => buildClient(options, localPlatform);
