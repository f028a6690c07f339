interface Handle {
  ref?(): unknown;
  unref?(): unknown;
}

/**
 * Sets whether a timer, process or pipe keeps the host running. Not every handle has the methods: Bun's pipes lack
 * them, and a timer in virtual time is a number.
 */
export function setKeepsAlive(handle: unknown, keepsAlive: boolean): void {
  (handle as Handle | null | undefined)?.[keepsAlive ? 'ref' : 'unref']?.();
}
