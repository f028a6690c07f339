export { connectSession, type ConnectedSession, type ConnectOptions, type RemoteDecision } from './connect-session.js';
export type { ErrorWording } from './public-view.js';
export { serveSession, type ServedSession, type ServeOptions } from './serve-session.js';
export { toUIMessageStream } from './to-ui-message-stream.js';
export type { UIMessageChunk } from './ui-chunks.js';
