import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { allow, type ElicitationRequest } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { connectSession, servePort, serveSession, type ServedSession, type ServeOptions } from 'rxclaude/web';
import { lastValueFrom } from 'rxjs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import { outline } from '../conversation/support.js';
import { served, watch } from './support.js';

function channel() {
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  return { server: port1, client: port2 };
}

async function socketServer(onSocket: (socket: WebSocket) => void) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }).on('connection', onSocket);
  onTestFinished(() => {
    for (const socket of server.clients) socket.terminate();
    server.close();
  });
  await once(server, 'listening');
  return { server, open: () => new WebSocket(`ws://127.0.0.1:${(server.address() as AddressInfo).port}`) };
}

const TRANSPORTS = {
  async HTTP(session: ServedSession, options?: ServeOptions) {
    const server = serve({ fetch: serveSession(session, options), hostname: '127.0.0.1', port: 0 }) as Server;
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return connectSession(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  },
  async 'a MessageChannel'(session: ServedSession, options?: ServeOptions) {
    const { server, client } = channel();
    servePort(session, server, options);
    return connectSession(client);
  },
  async 'a WebSocket'(session: ServedSession, options?: ServeOptions) {
    const { open } = await socketServer((socket) => servePort(session, socket, options));
    return connectSession(open);
  },
};

describe.each(Object.entries(TRANSPORTS))('over %s', (_name, connect) => {
  test('a client follows a large state, and lets go when it leaves', async () => {
    const { session, emit } = served([build.prompt('😀\n\n'.repeat(200_000))]);
    const { states, subscription } = watch(await connect(session));
    await expect.poll(() => states.length).toBe(1);
    emit(...build.streamedText(['One ', 'two']), build.result());
    await expect.poll(() => states.at(-1)?.status).toBe('idle');
    expect(JSON.stringify(states.at(-1)!.messages) === JSON.stringify(session.state$.value.messages)).toBe(true);
    subscription.unsubscribe();
    await expect.poll(() => session.state$.observed).toBe(false);
  });

  test('each command reaches the session', async () => {
    const request = build.permissionRequest('Bash');
    const { session, set } = served([request]);
    set({ pendingElicitations: [{ type: 'elicitation_request', id: 'form' } as ElicitationRequest] });
    const remote = await connect(session, { allowRewindFiles: true });
    const filled = { action: 'accept', content: { name: 'Ada' } } as const;
    session.cancel.mockResolvedValueOnce(false);

    await remote.submit('Hi');
    await remote.submit('Use tabs', { id: 'p', when: 'next-step' });
    expect([await remote.cancel('gone'), await remote.cancel('p')]).toEqual([false, true]);
    expect([await remote.respond('stale', allow()), await remote.respond(request.id, allow())]).toEqual([false, true]);
    expect(await remote.respond('form', filled)).toBe(true);
    await remote.interrupt({ keepQueued: true });
    await remote.rewind('p', { files: true });
    await remote.resume();
    await remote.stopTask('task');

    expect(session.submit.mock.calls).toEqual([
      ['Hi', { id: expect.stringMatching(/^[\da-f-]{36}$/), when: 'next-turn' }],
      ['Use tabs', { id: 'p', when: 'next-step' }],
    ]);
    expect(session.respond.mock.calls).toEqual([
      [request.id, allow()],
      ['form', filled],
    ]);
    expect(session.interrupt.mock.calls).toEqual([[{ keepQueued: true }]]);
    expect(session.rewind.mock.calls).toEqual([['p', { files: true }]]);
    expect(session.resume).toHaveBeenCalledOnce();
    expect(session.stopTask.mock.calls).toEqual([['task']]);
  });

  test("a refusal says why, and a failure keeps its code but not the server's words", async () => {
    const request = build.permissionRequest('Bash');
    const { session } = served([request]);
    const remote = await connect(session, { maxBodyBytes: 1000 });
    await expect(remote.submit(' ')).rejects.toMatchObject({
      code: 'invalid_request',
      message: expect.stringContaining('blank'),
    });
    await expect(remote.respond(request.id, { action: 'accept' })).rejects.toThrow('takes a "behavior"');
    await expect(remote.rewind('p', { files: true })).rejects.toThrow('allowRewindFiles');
    session.rewind.mockRejectedValueOnce(build.error('storage', { message: 'No /srv/private' }));
    await expect(remote.rewind('p')).rejects.toMatchObject({
      code: 'storage',
      message: 'The conversation could not be saved.',
    });
    await expect(remote.submit('é'.repeat(500))).rejects.toThrow('at most 1000 bytes');
    expect(session.submit).not.toHaveBeenCalled();
  });
});

describe('a port', () => {
  test('that is not read gets a few pieces and no more', async () => {
    const { session, emit } = served([build.prompt('x'.repeat(5_000_000))]);
    const { server, client } = channel();
    const sent = vi.spyOn(server, 'postMessage');
    servePort(session, server);
    // The client is real, but hears only the reply to its command.
    const deaf = Object.assign(new EventTarget(), { postMessage: (text: string) => client.postMessage(text) });
    client.onmessage = ({ data }) =>
      data.includes('"reply"') && deaf.dispatchEvent(new MessageEvent('message', { data }));
    const remote = connectSession(deaf);
    watch(remote);
    await remote.resume();
    for (let count = 0; count < 100; count++) await Promise.resolve(emit(build.textDelta('more')));
    await remote.resume();
    const length = sent.mock.calls.reduce((sum, [text]) => sum + text.length, 0);
    expect([length > 100_000, length < 600_000]).toEqual([true, true]);
  });

  test("leaves the application's own messages alone, and waits for a server that listens late", async () => {
    const { session } = served([build.prompt('Hi')]);
    const { server, client } = channel();
    const heard: unknown[] = [];
    server.onmessage = ({ data }) => heard.push(data);
    const remote = connectSession(client);
    const { states } = watch(remote);
    const submitted = remote.submit('Early');
    await expect.poll(() => heard.length).toBe(2);
    const serving = servePort(session, server);
    for (const other of [null, { type: 'watch' }, 'text', 'rxclaude/1 {', 'rxclaude/1 null']) client.postMessage(other);
    for (const other of [null, { type: 'end' }, 'text']) server.postMessage(other);
    await submitted;
    await expect.poll(() => states.map(outline)).toEqual([['user: Hi']]);
    expect(session.submit).toHaveBeenCalledOnce();
    serving.unsubscribe();
    expect(session.state$.observed).toBe(false);
  });

  test('that a function makes is opened again, and a command that was cut off runs once', async () => {
    const { session, emit } = served([build.prompt('Hi')]);
    const { server, open } = await socketServer((socket) => servePort(session, socket));
    const remote = connectSession(open);
    const { states, links, subscription } = watch(remote);
    await expect.poll(() => links).toEqual([false, true]);
    session.interrupt.mockImplementation(async () => {
      for (const socket of server.clients) socket.terminate();
      emit(build.text('Meanwhile'));
    });
    await remote.interrupt();
    await expect.poll(() => outline(states.at(-1)!)).toEqual(['user: Hi', 'assistant: Meanwhile']);
    expect([links, server.clients.size]).toEqual([[false, true, false, true], 1]);
    expect(session.interrupt).toHaveBeenCalledOnce();
    subscription.unsubscribe();
    await expect.poll(() => server.clients.size).toBe(0);
  });

  test('that was given and has closed is an error', async () => {
    const { session } = served();
    const { open } = await socketServer((socket) => {
      servePort(session, socket);
      session.resume.mockImplementation(() => socket.terminate());
    });
    const remote = connectSession(open());
    const closed = { code: 'network', message: 'The port is closed.' };
    const ended = expect(lastValueFrom(remote.state$)).rejects.toMatchObject(closed);
    await expect(remote.resume()).rejects.toMatchObject(closed);
    await ended;
    await expect(remote.submit('Hi')).rejects.toMatchObject(closed);
    await expect.poll(() => session.state$.observed).toBe(false);
  });
});
