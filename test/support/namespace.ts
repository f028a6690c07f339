import { spawnSync } from 'node:child_process';

const UNSHARE = ['--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];

/** Whether this machine lets a test make namespaces. Containers often do not, and tests that need one then skip. */
export const HAS_NAMESPACES = spawnSync('unshare', [...UNSHARE, 'true']).status === 0;
if (!HAS_NAMESPACES) console.warn('This machine allows no PID namespace, so the tests that need one are skipped.');

/**
 * A command that runs its arguments where they can see and signal no process but their own. `setUp` is shell that runs
 * there first. The namespace outlives them, since its end would kill whatever they left.
 */
export const inNamespace = (setUp = ':') => [
  ...['unshare', ...UNSHARE],
  ...['bash', '-c', `${setUp}; "$@"; echo "Host ended."; coproc read; wait`, 'init'],
];
