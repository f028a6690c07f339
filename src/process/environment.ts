import type { Command } from './spawn.js';

/** The whole environment that a command gets on this machine. */
export function environmentOf({ env, inheritEnv, unsetEnv }: Command): Record<string, string | undefined> {
  // Windows has `Path` for `PATH`.
  const allowed = typeof inheritEnv === 'boolean' ? undefined : inheritEnv.map((name) => name.toUpperCase());
  const inherited = Object.entries(inheritEnv ? process.env : {}).filter(
    ([name]) => !unsetEnv.includes(name) && (allowed?.includes(name.toUpperCase()) ?? true),
  );
  return { ...Object.fromEntries(inherited), ...env };
}
