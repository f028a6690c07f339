import { toConversation } from 'rxclaude/operators';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having } from './support/marbles.js';

const last = (part: object) => having({ messages: expect.arrayContaining([having({ parts: [having(part)] })]) });

const values = {
  p: build.prompt('Hi'),
  a: build.textDelta('Hel'),
  b: build.textDelta('lo'),
  r: build.result({ text: 'Hello' }),
  0: last({ text: 'Hi' }),
  1: last({ text: 'Hel' }),
  2: last({ text: 'Hello' }),
  3: having({ status: 'idle', turns: [having({ status: 'completed' })] }),
};

// prettier-ignore
test('emits the conversation after each change', async () => {
  await expectDiagram('toConversation()', check(toConversation(), { values,
    source: '-p-a-b-r-|',
    subs:   '^--------!',
    output: '-0-1-2-3-|',
  }));
});
