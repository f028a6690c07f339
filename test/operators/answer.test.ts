import { result, textSoFar, toConversation, toolCalls, turnResults, type ClaudeEvent } from 'rxclaude';
import { build } from 'rxclaude/testing';
import { from, lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { all, bash, realClaude } from '../support/client.js';

const answerOf = (...events: ClaudeEvent[]) => lastValueFrom(from(events).pipe(result()));
const ls = build.toolUse('Bash', { command: 'ls' });

test('the real CLI: cited blocks are one text with its sources, and words before a last call are the answer', async () => {
  const source = { type: 'char_location', cited_text: 'Grass is green.', document_index: 0, start_char_index: 0 };
  const blocks = [
    { text: 'It is known.' },
    { text: 'Grass is green.', citations: [source] },
    { text: ' ' },
    { text: 'Yes.' },
  ];
  const silence = { text: [] };
  const { claude } = await realClaude([{ text: blocks }, { text: 'The answer', ...bash('echo hi') }, silence, silence]);
  const session = claude.session();

  const events = await all(session.send('Cite'));
  const cited = { text: 'It is known.Grass is green. Yes.', citations: [{ ...source, start: 12, end: 27 }] };
  expect(await answerOf(...events)).toMatchObject(cited);
  expect(await lastValueFrom(from(events).pipe(textSoFar()))).toBe(cited.text);
  expect((await lastValueFrom(from(events).pipe(toConversation()))).messages[1]?.parts).toMatchObject([cited]);
  const wholeBlocks = events.filter(({ type }) => type !== 'stream_event');
  expect(await answerOf(...wholeBlocks)).toMatchObject(cited);

  const silent = await lastValueFrom(session.send('Answer').pipe(result()));
  expect([silent.text, silent.raw.result]).toEqual(['The answer', '']);
});

test("an earlier turn's words are no answer to a silent turn, and a schema's value is not joined to any", async () => {
  const first = [build.prompt('A'), build.text('One'), build.result({ text: 'One' })];
  expect((await answerOf(...first, build.prompt('B'), build.result())).text).toBe('');
  const goOn = { type: 'user', isSynthetic: true, message: { content: 'Output token limit hit.' } } as const;
  const valued = [build.text('Half'), goOn, build.text('Rest'), ls, build.toolResult(ls), build.result({ text: '{}' })];
  expect((await answerOf(...valued)).text).toBe('{}');
});

test('a turn that is steered and waits for a task is one Result, which names the tasks that were stopped', async () => {
  const stoppedTasks = [{ id: 'b1', description: 'serve' }];
  const events = [
    ...[build.prompt('Go'), ls, build.cost(0.5), build.toolResult(ls), build.prompt('And', { joined: true })],
    ...[build.text('Started'), build.background(), build.text('Done')],
    build.result({ text: 'Done', stopped_tasks: stoppedTasks }),
  ];
  expect(await all(from(events).pipe(turnResults()))).toMatchObject([
    { text: 'Done', costUsd: 0.5, toolCalls: [{ name: 'Bash' }], stoppedTasks },
  ]);
  expect(await lastValueFrom(from(events).pipe(textSoFar()))).toBe('Started\n\nDone');
});

test('toolCalls has the input that ran', async () => {
  const request = build.permissionRequest('Bash', { command: 'ls' });
  const input = { command: 'ls -a' };
  const settled = build.permissionSettled(request, 'allowed', { toolUseId: request.toolUseId, input });
  expect(await all(from([ls, request, settled, build.toolResult(ls)]).pipe(toolCalls()))).toMatchObject([{ input }]);
});
