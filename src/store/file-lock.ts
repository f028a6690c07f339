// A hold is a listening socket, since the system closes one the moment its process dies. A waiter connects to it and
// wakes when the connection ends. The socket is a file in the config folder, so containers that share that folder see
// it whatever their network.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readdir, realpath, rename, rm, rmdir, symlink } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { noop } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';

/** Lets the conversation go. It never rejects, and a second call does nothing. */
type Release = () => Promise<void>;

/** The longest socket path that macOS takes. Linux takes a few bytes more. */
const MAX_SOCKET_PATH_BYTES = 103;
const BUSY_RETRY_MS = 20;

const hasCode = (error: unknown, ...codes: string[]): boolean =>
  codes.includes((error as NodeJS.ErrnoException).code ?? '');

const hashOf = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 20);

const uniqueName = (): string => randomBytes(6).toString('hex');

/** Gives `use` a path to the socket that is short enough, through a link if need be. */
async function withShortPath<T>(path: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path);
  // Not `tmpdir()`, which can itself be too long.
  const link = `/tmp/rxclaude-${uniqueName()}`;
  await symlink(dirname(path), link);
  try {
    return await use(join(link, basename(path)));
  } finally {
    await rm(link, { force: true });
  }
}

/** Listens without keeping Node alive, and gives a function that stops and wakes the waiters. */
async function listen(path: string): Promise<() => void> {
  const waiters = new Set<Socket>();
  const server = createServer((socket) => {
    waiters.add(socket.unref());
    socket.on('error', noop).on('close', () => waiters.delete(socket));
  });
  // `exclusive` keeps a cluster's primary, which outlives a killed worker, from owning the socket.
  await once(server.unref().listen({ path, exclusive: true }), 'listening');
  server.on('error', noop);
  return () => {
    server.close();
    for (const socket of waiters) socket.destroy();
  };
}

async function connected(path: string): Promise<{ socket: Socket; closed: Promise<unknown> }> {
  const socket = connect(path).on('error', noop);
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await once(socket, 'connect');
  return { socket, closed };
}

/** Waits for the holder to let go or die. It gives `dead` if the socket is one that a dead holder left. */
async function outlast(path: string, signal: AbortSignal): Promise<'dead' | 'retry'> {
  try {
    const { socket, closed } = await withShortPath(path, connected);
    const leave = (): unknown => socket.destroy();
    if (signal.aborted) leave();
    signal.addEventListener('abort', leave);
    await closed;
    signal.removeEventListener('abort', leave);
  } catch (error) {
    if (hasCode(error, 'ECONNREFUSED')) return 'dead';
    if (hasCode(error, 'EAGAIN')) await sleep(BUSY_RETRY_MS);
    else if (!hasCode(error, 'ENOENT', 'ECONNRESET')) throw error;
  }
  return 'retry';
}

/**
 * One try, which waits out the holder if there is one. The lock is a folder with its holder's socket in it. A rename
 * onto it succeeds only while it is absent or empty, so one contender wins. No socket's name is used twice, so removing
 * a dead one cannot remove its successor.
 */
async function tryFolder(lock: string, signal: AbortSignal): Promise<Release | undefined> {
  const name = uniqueName();
  const staging = join(dirname(lock), name);
  await mkdir(staging, { recursive: true, mode: 0o700 });
  let stop = noop;
  try {
    stop = await withShortPath(join(staging, name), listen);
    await rename(staging, lock);
    return async () => {
      await rm(join(lock, name)).catch(noop);
      stop();
      await rmdir(lock).catch(noop);
    };
  } catch (error) {
    stop();
    await rm(staging, { recursive: true, force: true });
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error;
  }
  const holders = await readdir(lock).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  });
  for (const path of holders.map((holder) => join(lock, holder))) {
    if ((await outlast(path, signal)) === 'dead') await rm(path, { force: true });
  }
  return undefined;
}

/** The same on Windows, where a named pipe has one listener and leaves nothing behind. */
async function tryPipe(pipe: string, signal: AbortSignal): Promise<Release | undefined> {
  try {
    const stop = await listen(pipe);
    return () => Promise.resolve(stop());
  } catch (error) {
    if (!hasCode(error, 'EADDRINUSE')) throw error;
  }
  await outlast(pipe, signal);
  return undefined;
}

async function tryLock(configDir: string, sessionId: string, signal: AbortSignal): Promise<Release | undefined> {
  const lock = resolve(configDir, 'rxclaude', 'locks', hashOf(sessionId));
  const machineWideName = async (): Promise<string> =>
    `rxclaude-lock-${hashOf(join(await realpath(configDir).catch(() => resolve(configDir)), sessionId))}`;
  if (process.platform === 'win32') return tryPipe(`\\\\.\\pipe\\${await machineWideName()}`, signal);
  try {
    return await tryFolder(lock, signal);
  } catch (error) {
    // Some mounts, such as a Windows drive in WSL, cannot hold a socket.
    if (!hasCode(error, 'ENOTSUP', 'EOPNOTSUPP', 'EPERM', 'EINVAL', 'EROFS')) throw error;
    return tryFolder(join('/tmp', await machineWideName()), signal);
  }
}

/**
 * Waits until the caller is the one writer of a conversation on this machine, and gives the function that lets it go.
 * A holder that dies frees it at once. It rejects with `aborted` when `signal` ends the wait, else with `storage`.
 */
export async function lockConversation(configDir: string, sessionId: string, signal: AbortSignal): Promise<Release> {
  while (!signal.aborted) {
    const release = await tryLock(configDir, sessionId.toLowerCase(), signal).catch((cause: unknown) => {
      const message = `Cannot lock the conversation ${sessionId} in ${configDir}: ${messageOf(cause)}`;
      throw new ClaudeError('storage', message, { cause, sessionId });
    });
    if (release && !signal.aborted) return release;
    await release?.();
  }
  const cause: unknown = signal.reason;
  throw new ClaudeError('aborted', `Stopped while waiting for the conversation ${sessionId}.`, { cause, sessionId });
}
