import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import which from 'which';

export const REDIS_SERVER = which.sync('redis-server', { nothrow: true });

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A redis-server of our own on a free loopback port, which writes nothing to disk. */
export async function startRedis(triesLeft = 3): Promise<{ port: number; url: string; close(): Promise<unknown> }> {
  if (!REDIS_SERVER) throw new Error('redis-server is not on PATH.');
  const port = await freePort();
  const args = ['--port', `${port}`, '--bind', '127.0.0.1', '--save', '', '--dir', tmpdir()];
  const server = spawn(REDIS_SERVER, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  for await (const line of createInterface(server.stdout)) {
    if (!line.includes('Ready to accept connections')) continue;
    server.stdout.resume();
    return { port, url: `redis://127.0.0.1:${port}`, close: () => (server.kill('SIGKILL'), exited) };
  }
  // Another process took the port first.
  if (triesLeft > 0) return startRedis(triesLeft - 1);
  throw new Error('redis-server did not start.');
}

/** A loopback proxy in front of Redis, whose line can be cut. */
export async function startProxy(redisPort: number) {
  const sockets = new Set<Socket>();
  let isDown = false;
  let trap: RegExp | undefined;
  let sprung = 0;
  const drop = () => sockets.forEach((socket) => socket.destroy());

  const server = createServer({ noDelay: true }, (client) => {
    if (isDown) return void client.destroy();
    const redis = connect({ port: redisPort, host: '127.0.0.1', noDelay: true });
    let isTrapped = false;
    client.on('data', (data) => {
      if (trap?.test(data.toString())) [trap, isTrapped] = [undefined, true];
      redis.write(data);
    });
    redis.on('data', (data) => (isTrapped ? (sprung++, drop()) : client.write(data)));
    for (const socket of [client, redis]) {
      sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => (sockets.delete(socket), client.destroy(), redis.destroy()));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Drops every connection, and takes new ones. */
    drop,
    /** Lets the next command that matches reach Redis, and drops every connection in place of its answer. */
    loseAnswerTo: (command: RegExp) => void (trap = command),
    answersLost: () => sprung,
    goDown: () => ((isDown = true), drop()),
    close: () => (server.close(), drop()),
  };
}
