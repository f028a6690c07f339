import {
  concatWith,
  filter,
  finalize,
  map,
  merge,
  Observable,
  of,
  share,
  shareReplay,
  switchMap,
  takeWhile,
  tap,
  throwError,
  timeout,
} from 'rxjs';
import { ClaudeError } from '../operators/index.js';
import { newId } from './new-id.js';
import { packetsOf, sendPacket, type Port } from './port.js';
import type { Transport } from './transport.js';
import { SILENCE_MS, type ClientPacket, type ServerPacket } from './wire.js';

interface OpenPort {
  send(packet: ClientPacket): void;
  /** Errors when the port closes. */
  readonly packet$: Observable<ServerPacket>;
}

/** Sends a packet, again whenever a server starts to listen, and gives the packets that answer it. */
const ask = (port: OpenPort, packet: ClientPacket): Observable<ServerPacket> =>
  merge(port.packet$, of<ServerPacket>({ type: 'ready' })).pipe(
    tap(({ type }) => type === 'ready' && port.send(packet)),
    filter(({ id }) => id === packet.id),
  );

/** The same events and commands in packets. A function makes a new port for each connection, which is then closed. */
export function portTransport(source: Port | (() => Port)): Transport {
  const canReopen = typeof source === 'function';
  const closed$ = throwError(() => new ClaudeError('network', 'The port is closed.', { retryable: canReopen }));

  const port$ = new Observable<OpenPort>((subscriber) => {
    const port = canReopen ? source() : source;
    const packet$ = packetsOf(port).pipe(
      map(({ packet }) => packet as ServerPacket),
      concatWith(closed$),
      // All who wait on a dead socket give up together, or they would take turns at keeping it open.
      timeout({ each: SILENCE_MS }),
      share(),
    );
    subscriber.next({ send: (packet) => sendPacket(port, packet), packet$ });
    return () => canReopen && port.close?.();
  }).pipe(shareReplay({ bufferSize: 1, refCount: true }));

  return {
    text$: port$.pipe(
      switchMap((port) => {
        const id = newId();
        return ask(port, { type: 'watch', id }).pipe(
          tap(() => port.send({ type: 'read', id })),
          finalize(() => port.send({ type: 'unwatch', id })),
        );
      }),
      takeWhile((packet) => packet.type === 'text'),
      map(({ text }) => text),
    ),
    send: (command) =>
      port$.pipe(
        switchMap((port) => ask(port, { type: 'command', id: newId(), command })),
        filter((packet) => packet.type === 'reply'),
        map(({ reply }) => reply),
      ),
  };
}
