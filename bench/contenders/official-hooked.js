// The official SDK with the hook callbacks that rxclaude always has, each answered at once.
import { connect as connectPlain } from './official.js';

const listening = [{ hooks: [async () => ({})] }];

export const connect = (setUp) =>
  connectPlain(setUp, { hooks: { PreToolUse: listening, PostToolUse: listening, PostToolBatch: listening } });
