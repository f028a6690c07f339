export { connectSession, type ConnectedSession, type ConnectOptions, type RemoteDecision } from './connect-session.js';
export type { Port, PortEvents } from './port.js';
export type { ErrorWording, ViewOptions } from './public-view.js';
export type { ServedSession } from './run-command.js';
export type { ServeOptions } from './serve-options.js';
export { servePort } from './serve-port.js';
export { serveSession } from './serve-session.js';
export { toUIMessageStream } from './to-ui-message-stream.js';
export type { UIMessageChunk } from './ui-chunks.js';
