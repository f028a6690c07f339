import { toConversation } from 'rxclaude/operators';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having } from './support/marbles.js';

const sourceError = build.error('server');

const last = (part: object) => having({ messages: expect.arrayContaining([having({ parts: [having(part)] })]) });

const values = {
  p: build.prompt('Hi'),
  a: build.textDelta('Hel'),
  b: build.textDelta('lo'),
  u: build.unknown(),
  c: build.cost(0.5),
  r: build.result({ text: 'Hello' }),
  i: build.interruptedResult(),
  f: build.failedResult('server'),
  0: last({ text: 'Hi' }),
  1: last({ text: 'Hel' }),
  2: last({ text: 'Hello' }),
  3: having({ status: 'idle', turns: [having({ status: 'completed' })] }),
  R: having({ status: 'running', costUsd: 0 }),
  C: having({ status: 'running', costUsd: 0.5 }),
  D: having({ status: 'idle' }),
  I: having({ status: 'interrupted' }),
  F: having({ status: 'failed', error: having({ code: 'server' }) }),
};

// prettier-ignore
test('emits the conversation after each change', async () => {
  await expectDiagram('toConversation()', check(toConversation(), { values,
    source: '-p-a-b-r-|',
    subs:   '^--------!',
    output: '-0-1-2-3-|',
  }));
});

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
