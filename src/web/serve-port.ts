import type { Subscription } from 'rxjs';
import * as z from 'zod';
import { parseCommand } from './command.js';
import { packetsOf, sendPacket, type Port } from './port.js';
import { replyToRefusal, tooLarge } from './refusal.js';
import { runCommand, type ServedSession } from './run-command.js';
import { withDefaults, type ServeOptions } from './serve-options.js';
import { stateStream } from './state-stream.js';
import type { ClientPacket, Reply, ServerPacket } from './wire.js';

/** A port has no backpressure of its own, so this many pieces may be on their way before the client says it read one. */
const WINDOW = 16;

const id = z.string().max(128);

const clientPacket: z.ZodType<ClientPacket> = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['watch', 'read', 'unwatch']), id }),
  z.object({ type: z.literal('command'), id, command: z.unknown() }),
]);

interface Watch {
  readonly id: string;
  /** The client has read a piece, so one more may go. */
  onRead(): void;
  stop(): void;
}

function startWatch(id: string, stream: ReadableStream<string>, send: (packet: ServerPacket) => void): Watch {
  const reader = stream.getReader();
  let unread = 0;
  let wake = (): void => undefined;

  async function pump(): Promise<void> {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      send({ type: 'text', id, text: next.value });
      if (++unread === WINDOW) await new Promise<void>((resolve) => (wake = resolve));
    }
  }

  // However it ends, the client asks again, as it does when an HTTP response breaks off.
  void Promise.allSettled([pump()]).then(() => send({ type: 'end', id }));
  return {
    id,
    onRead() {
      unread = Math.max(unread - 1, 0);
      wake();
    },
    stop() {
      void Promise.allSettled([reader.cancel()]);
      wake();
    },
  };
}

/**
 * Serves a session to one {@link connectSession} at the other end of a `MessagePort` or a WebSocket, until the port
 * closes or you unsubscribe. Neither stops a turn. It checks no identity and no origin.
 *
 * @example
 * webSocketServer.on('connection', (socket) => servePort(claude.session({ id }), socket));
 */
export function servePort(session: ServedSession, port: Port, options: ServeOptions = {}): Subscription {
  const settings = withDefaults(options);
  const send = (packet: ServerPacket) => sendPacket(port, packet);
  let watch: Watch | undefined;

  async function replyTo(command: unknown, text: string): Promise<Reply> {
    if (new Blob([text]).size > settings.maxBodyBytes) throw tooLarge(settings.maxBodyBytes);
    return runCommand(session, parseCommand(command), settings);
  }

  function onPacket(packet: ClientPacket, text: string): void {
    const { type, id } = packet;
    if (type === 'command') {
      void replyTo(packet.command, text)
        .catch(replyToRefusal)
        .catch((): Reply => ({ status: 500 }))
        .then((reply) => send({ type: 'reply', id, reply }));
    } else if (watch?.id === id) {
      if (type === 'read') watch.onRead();
      if (type === 'unwatch') watch.stop();
    } else if (type === 'watch') {
      // A page that is reloaded never says that it has gone.
      watch?.stop();
      watch = startWatch(id, stateStream(session.state$, settings, String), send);
    }
  }

  const subscription = packetsOf(port).subscribe(({ packet, text }) => {
    const { data } = clientPacket.safeParse(packet);
    if (data) onPacket(data, text);
  });
  subscription.add(() => watch?.stop());
  send({ type: 'ready' });
  return subscription;
}
