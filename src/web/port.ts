import { Observable } from 'rxjs';

/** The events that a port is listened to for. */
export interface PortEvents {
  /** Adds a listener, which reads the `data` of a message. */
  addEventListener(type: 'message' | 'open' | 'close' | 'error', listener: (event: object) => void): void;
  /** Removes it. */
  removeEventListener(type: 'message' | 'open' | 'close' | 'error', listener: (event: object) => void): void;
  /** Called only on a port that {@link connectSession} made through a function. */
  close?(): void;
}

/** A channel for text: a `MessagePort`, a `Worker`, a `WebSocket` of a browser or of `ws`, or the like of them. */
export type Port = PortEvents &
  (
    | {
        /** Sends a message. */
        postMessage(text: string): void;
        /** Lets a `MessagePort` deliver what it has queued. */
        start?(): void;
      }
    | {
        /** Sends a message. */
        send(text: string): void;
        /** The state of the socket. */
        readonly readyState: number;
      }
  );

// It names the version of the packets, and tells them from whatever else the application sends on the same port.
const PREFIX = 'rxclaude/1 ';

const CONNECTING = 0;
const OPEN = 1;

export function sendPacket(port: Port, packet: object): void {
  const text = PREFIX + JSON.stringify(packet);
  if ('postMessage' in port) port.postMessage(text);
  else if (port.readyState === OPEN) port.send(text);
  else if (port.readyState === CONNECTING) port.addEventListener('open', () => port.send(text));
}

/** The packets that arrive, each with its text. It completes when the port closes. */
export const packetsOf = (port: Port): Observable<{ packet: unknown; text: string }> =>
  new Observable((subscriber) => {
    function onMessage({ data: text }: { data?: unknown }): void {
      if (typeof text !== 'string' || !text.startsWith(PREFIX)) return;
      try {
        subscriber.next({ packet: JSON.parse(text.slice(PREFIX.length)), text });
      } catch {
        // It has no id that an answer could name.
      }
    }
    const onClose = () => subscriber.complete();
    port.addEventListener('message', onMessage);
    port.addEventListener('close', onClose);
    if ('postMessage' in port) port.start?.();
    else if (port.readyState > OPEN) onClose();
    // `ws` throws an error that nobody listens for, even after we have let go. A `close` follows each.
    else port.addEventListener('error', ignore);
    return () => {
      port.removeEventListener('message', onMessage);
      port.removeEventListener('close', onClose);
    };
  });

const ignore = (): void => undefined;
