import {
  cumulativeCost,
  enforceBudget,
  result,
  takeWhileUnderBudget,
  textDeltas,
  textSoFar,
  toConversation,
  toolCalls,
  turnResults,
  type ClaudeEvent,
} from 'rxclaude/operators';
import { from, groupBy, lastValueFrom, mergeMap, toArray, type OperatorFunction } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { check, having } from './support/marbles.js';

/** A turn of one run. Both runs use the same id for their call, as two replays of a recording do. */
function turnOf(runId: string, usd: number) {
  const call = build.toolUse('Bash', { command: runId }, { id: 'call' });
  const events = [
    build.prompt(runId),
    call,
    build.toolResult(call, runId),
    build.text(`Answer ${runId}`),
    build.cost(usd, { final: true }),
    build.result({ text: `Answer ${runId}` }),
  ];
  return events.map((event): ClaudeEvent => ({ ...event, runId }));
}

const [one, two] = [turnOf('1', 0.25), turnOf('2', 0.5)];
const lettered = (letters: string, events: ClaudeEvent[]) => events.map((event, index) => [letters[index], event]);
const values = {
  ...Object.fromEntries([...lettered('puotcr', one), ...lettered('PUOTCR', two)]),
  x: having({ text: 'Answer 1', costUsd: 0.25, iterations: 2, toolCalls: [having({ input: { command: '1' } })] }),
  X: having({ text: 'Answer 2', costUsd: 0.5, iterations: 2, toolCalls: [having({ input: { command: '2' } })] }),
  y: having({ input: { command: '1' }, output: '1' }),
  Y: having({ input: { command: '2' }, output: '2' }),
  f: { ...build.result({ costUsd: 1 }), session_id: 'of the official SDK' },
  a: 0.25,
  b: 1.25,
};

const all = (events: ClaudeEvent[], operator: OperatorFunction<any, any>) =>
  lastValueFrom(from(events).pipe(operator, toArray()));

// prettier-ignore
test.each<[string, OperatorFunction<any, unknown>, string, string]>([
  ['turnResults',    turnResults(),    'puPoUtcOTCrR|',
                                       '----------xX|'],
  ['toolCalls',      toolCalls(),      'puPUotcrOTCR|',
                                       '----y---Y---|'],
  ['cumulativeCost', cumulativeCost(), 'p-c-f-r-----|',
                                       '--a-b-------|'],
])('%s keeps merged runs apart', (_, operator, source, output) => {
  check(operator, { values, source, output, subs: '^-----------!' });
});

// prettier-ignore
test("the budget operators let a paid answer through, though another run's words come first", () => {
  check(takeWhileUnderBudget(0.25), { values, source: 'pPtcTr-C-R|', output: 'pPtcT(r|)', subs: '^----!' });
  check(takeWhileUnderBudget(0.25), { values, source: 'pPcCrR---|',  output: 'pPcCr(R|)', subs: '^----!' });
  check(enforceBudget(0.25), { values, outputError: having({ code: 'budget' }),
    source: 'pPtcUrT-|',
    output: 'pPtcUr#',
    subs:   '^-----!',
  });
});

test('textDeltas repeats no text when the deltas of two runs alternate', async () => {
  const [first, second] = ['1', '2'].map((runId) => build.streamedText([runId]).map((frame) => ({ ...frame, runId })));
  const alternating = first!.flatMap((frame, index) => [frame, second![index]!]);
  expect(await all(alternating, textDeltas())).toEqual(['1', '\n\n2']);
});

test('a run in the middle of its turn is not forgotten while many others finish', async () => {
  const others = Array.from({ length: 3000 }, (_, index) => turnOf(`other ${index}`, 0)).flat();
  const results = await all([...one.slice(0, 2), ...others, ...one.slice(2)], turnResults());
  expect(results.at(-1)).toEqual(values.x);
});

test.each<[string, () => OperatorFunction<any, unknown>]>([
  ['result', result],
  ['textSoFar', textSoFar],
  ['toConversation', toConversation],
])('%s refuses interleaved runs, and takes runs that follow one another', async (name, operator) => {
  const interleaved = one.flatMap((event, index) => [event, two[index]!]);
  await expect(all(interleaved, operator())).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(new RegExp(`${name}.*groupBy`)),
  });
  const grouped$ = from(interleaved).pipe(
    groupBy(({ runId }) => runId),
    mergeMap((run$) => run$.pipe(operator())),
  );
  await expect(lastValueFrom(grouped$)).resolves.toBeDefined();
  // A session's turns with a query between them, and a run that was cut short and tried again.
  await expect(all([...one, ...two, ...one], operator())).resolves.toBeDefined();
  await expect(all([...one.slice(0, 2), ...two, ...one], operator())).resolves.toBeDefined();
});
