// All that needs execa and split2. It is imported at the first start, and the build joins it into one file.
import type { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { constants } from 'node:os';
import { execa, type Options } from 'execa';

export { readLines } from './read-lines.js';

/** A process that has been started, or that has no pid and never will be. */
export interface Child {
  readonly process: ChildProcess;
  /** Gives the exit code once the output is read, or rejects with the reason why the process did not start. */
  readonly exit: Promise<number>;
}

const OPTIONS = {
  extendEnv: false,
  buffer: false,
  reject: false,
  // execa's own cleanup installs signal handlers in the host.
  cleanup: false,
  forceKillAfterDelay: false,
} as const;

type Launch = Pick<Options, 'cwd' | 'env' | 'detached' | 'windowsHide'> & { readonly stdio: 'inherit' | 'pipe' };

function viaExeca(file: string, args: readonly string[], launch: Launch): Child {
  const running = execa(file, args, { ...OPTIONS, ...launch });
  const exit = running.then(({ exitCode, signal, cause }) => {
    const status = signal ? 128 + constants.signals[signal] : exitCode;
    // execa's own error quotes the arguments.
    if (status === undefined) throw cause;
    return status;
  });
  return { process: running, exit };
}

/**
 * Out of descriptors, Node makes a child with no pipes. execa throws on that one and drops it, and its `error` event
 * would then end the host. So the child is also taken from Node's own announcement of it.
 */
export function startChild(file: string, args: readonly string[], launch: Launch): Child {
  let announced: ChildProcess | undefined;
  const note = (message: unknown): void => {
    announced = (message as { process: ChildProcess }).process;
  };
  subscribe('child_process', note);
  try {
    return viaExeca(file, args, launch);
  } catch (error) {
    if (!announced) throw error;
    return { process: announced, exit: once(announced, 'error').then(([cause]) => Promise.reject(cause as Error)) };
  } finally {
    unsubscribe('child_process', note);
  }
}
