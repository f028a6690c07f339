import { toConversation } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { check, having } from './support/marbles.js';

const sourceError = build.error('server');

const values = {
  p: build.prompt('Hi'),
  u: build.unknown(),
  c: build.cost(0.5),
  r: build.result(),
  i: build.interruptedResult(),
  f: build.failedResult('server'),
  R: having({ status: 'running', costUsd: 0 }),
  C: having({ status: 'running', costUsd: 0.5 }),
  D: having({ status: 'idle' }),
  I: having({ status: 'interrupted' }),
  F: having({ status: 'failed', error: having({ code: 'server' }) }),
};

// prettier-ignore
test.each([
  ['is silent when nothing changes',      '-p-u-c-c-r-|',
                                          '-R---C---D-|'],
  ['closes a turn that is cut short',     '-p---------|',
                                          '-R---------(D|)'],
  ['leaves a stopped turn as it is',      '-p-i-------|',
                                          '-R-I-------|'],
  ['goes on after a failed turn',         '-p-f-p-f---|',
                                          '-R-F-R-F---|'],
  ['shows an error, then passes it on',   '-p---------#',
                                          '-R---------(F#)'],
  ["shows a failed turn's error once",    '-p-f-------#',
                                          '-R-F-------#'],
])('%s', (_, source, output) => {
  check(toConversation(), { values, source, output, sourceError, subs: '^----------!' });
});
