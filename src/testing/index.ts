/**
 * The testing kit: builders for marbles, the real client on a fake CLI, recordings, and a scripted model for the real CLI.
 *
 * @module
 */
export * from './builders/index.js';
export { fakeClaude, type FakeClaude } from './fake/fake-claude.js';
export type { FakeAnswer, FakeElicitation, FakeProcess, FakeRun, FakeRunOptions, FakeToolRun } from './fake/log.js';
export type { FakeContext, FakeReply, FakeScript } from './fake/script.js';
export type { ModelFailure, ModelMessage, ModelReply } from './model/reply.js';
export type { ModelRequest } from './model/request.js';
export { startModel, type ModelScript, type ScriptedModel } from './model/start-model.js';
export { record, type RecordOptions } from './recording/record.js';
export { replay, type ReplayOptions } from './recording/replay.js';
