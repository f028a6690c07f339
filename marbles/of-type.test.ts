import { ofType, type ClaudeEvent, type CostEvent, type ResultEvent } from 'rxclaude/operators';
import { EMPTY, type Observable } from 'rxjs';
import { expectTypeOf, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const values = {
  i: build.init(),
  t: build.text('Hi'),
  c: build.cost(0.02, { final: true }),
  r: build.result({ text: 'Hi' }),
};

// prettier-ignore
test('keeps the named types, narrowed', async () => {
  await expectDiagram(`ofType('cost', 'result')`, check(ofType('cost', 'result'), { values,
    source: '-i-t-c-r-|',
    subs:   '^--------!',
    output: '-----c-r-|',
  }));
  const narrowed$ = (EMPTY as Observable<ClaudeEvent<number>>).pipe(ofType('cost', 'result'));
  expectTypeOf(narrowed$).toEqualTypeOf<Observable<CostEvent | ResultEvent<number>>>();
});

// prettier-ignore
test('passes an error through', () => {
  check(ofType('cost'), { values, sourceError: build.error('crashed'),
    source: '-t-c-#',
    subs:   '^----!',
    output: '---c-#',
  });
});
