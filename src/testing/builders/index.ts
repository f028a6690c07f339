/** Builders of every event and error. Ids follow from the content, so two that are built alike are equal. */
export * as build from './build.js';
export type { MessageOptions } from './messages.js';
export type { LivePermission } from './permissions.js';
export { readableMarbles, type AssertEqual } from './readable-marbles.js';
export type { ApiErrorCode, ResultOptions } from './results.js';
