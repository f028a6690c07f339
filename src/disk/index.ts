export { liveSessions, type LiveSession } from './live-sessions.js';
export type { DiskOptions, ProjectOptions, Reader, Skipped, SkipOptions } from './reader.js';
export { readTranscript } from './transcript.js';
