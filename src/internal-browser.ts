// The part of internal.ts that web/ uses. It is apart, since a bundler for browsers follows every import.
export { growthBetween } from './conversation/growing-text.js';
export {
  joinConversation,
  MessageList,
  splitConversation,
  type Fields,
  type SplitConversation,
} from './conversation/message-list.js';
export { definedOnly } from './events/defined-only.js';
