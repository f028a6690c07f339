// The official SDK with the two hook callbacks that the go-ahead makes in each step, each answered at once.
import { connect as connectPlain } from './official.js';

const listening = [{ hooks: [async () => ({})] }];

export const connect = (setUp) => connectPlain(setUp, { hooks: { PreToolUse: listening, PostToolBatch: listening } });
