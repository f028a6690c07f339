import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { concat, from, lastValueFrom, of, take, throwError, type Observable } from 'rxjs';
import { describe, expect, test, vi } from 'vitest';
import { allow, cumulativeCost, handlePermissions, result, textDeltas, toolCalls, turnResults } from 'rxclaude';
import type { ClaudeEvent } from 'rxclaude';
import { build, fakeClaude, record, replay } from 'rxclaude/testing';
import { all, realClaude, write } from '../support/client.js';
import { inVirtualTime, watch } from './support.js';

// Recordings that users have stored look like this one. Never change it: add a file for a new version.
const V1 = readFileSync(new URL('recording-v1.ndjson', import.meta.url), 'utf8');

function recordingOf(events$: Observable<ClaudeEvent>, secrets: string[] = []) {
  let text = '';
  watch(events$.pipe(record((line) => (text += line), { secrets })));
  return text;
}

describe('a recording of version 1', () => {
  test('plays at its times, and ends with its error', () => {
    const seen = inVirtualTime(() => watch(replay(V1).pipe(textDeltas())));
    expect(seen).toMatchObject({ values: ['All ', 'tidy.'], times: [1200, 1250], endedAt: 5070 });
    expect(seen.error).toMatchObject({ name: 'ClaudeError', code: 'crashed', exitCode: 1 });
    expect(inVirtualTime(() => watch(replay(V1, { speed: 10 }))).endedAt).toBe(507);
  });

  test('is a script for the fake, which asks again, and charges each turn its own cost', () => {
    let turn = 0;
    const claude = fakeClaude(() => replay(V1, { turn: turn++ }));
    const turns$ = claude.duplex(of('a', 'b', 'c')).pipe(
      handlePermissions(() => allow()),
      turnResults(),
    );
    const seen = inVirtualTime(() => watch(turns$));
    expect(seen.times).toEqual([1300, 1370]);
    expect(seen.values).toMatchObject([{ text: 'All tidy.', costUsd: 0.006 }, { error: { code: 'crashed' } }]);
    expect(seen.error?.message).toContain('no turn 2');
    expect(claude.runs[0]?.answers).toMatchObject([{ toolName: 'Bash', at: 410 }]);
  });

  test.each([
    ['a byte order mark', `\uFEFF${V1}`],
    ['CRLF', V1.replaceAll('\n', '\r\n')],
    ['blank lines', `\n \n${V1.replaceAll('\n', '\n\n')}`],
    ['no last newline', V1.trim()],
  ])('reads the same with %s', (_, text) => {
    const play = (text: string) => ({ ...watch(replay(text, { speed: Infinity })), times: [], endedAt: 0, stop: 0 });
    expect(play(text)).toEqual(play(V1));
    expect(play(text).values).toHaveLength(12);
  });
});

test.each([
  ['a newer version', '{"rxclaude":"recording","version":2}', 'needs a newer rxclaude'],
  ['a line cut short', V1.slice(0, 200), 'Line 3 of the recording is damaged'],
  ['a cost that is no number', V1.replace('0.003', '"n/a"'), 'Line 4 of the recording is damaged'],
  ['two recordings in one file', V1 + V1, 'Line 15 begins a second recording'],
  ['UTF-16', Buffer.from(V1, 'utf16le').toString(), 'UTF-16'],
  ['an empty file', '', 'neither a recording'],
  ['bytes', Buffer.from(V1) as never, 'Read it as "utf8"'],
])('%s is refused, with the cause', (_, text, cause) => {
  expect(watch(replay(text)).error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining(cause) });
});

test('a capture whose result is cut short errors, and says what cannot be read', () => {
  const { error } = watch(replay(`${JSON.stringify(build.text('Hi'))}\n{"type":"res`));
  expect(error).toMatchObject({ code: 'incomplete', message: expect.stringContaining('Not JSON') });
});

test('record mirrors its source, and what it writes plays back the same', () => {
  const events = { a: build.textDelta('Hi'), b: build.text('Hi'), c: build.result() };
  const error = build.error('overloaded');
  let text = '';
  inVirtualTime(({ cold, expectObservable }) => {
    const recorded$ = cold('-a--bc-#', events, error).pipe(record((line) => (text += line)));
    expectObservable(recorded$, '---^').toBe('----a--bc-#', events, error);
  });
  inVirtualTime(({ expectObservable }) => expectObservable(replay(text)).toBe('-a--bc-#', events, error));
});

test('a run that was stopped is written up to the stop, and never replays as an answer', () => {
  let text = '';
  watch(
    from(build.streamedText(['a', 'b'])).pipe(
      record((line) => (text += line)),
      take(3),
    ),
  );
  expect(watch(replay(text, { speed: Infinity }).pipe(textDeltas())).values).toEqual(['a']);
  const claude = fakeClaude(replay(text, { speed: Infinity }));
  expect(watch(claude.query('Go').pipe(result())).error?.code).toBe('incomplete');
});

test('no secret is written, also where deltas split it', () => {
  vi.stubEnv('DEPLOY_TOKEN', 'from-the-host');
  const input = (partial_json: string): ClaudeEvent => ({
    type: 'stream_event',
    event: { type: 'content_block_delta', index: 0, delta: { type: 'input_json_delta', partial_json } },
  });
  const call = build.toolUse('Fetch', { password: 'in-a-field', key: 'Enter' });
  const streamed = build.streamedText(['Use sk-ant-', 'api03-spl', 'it-in-three, ', 'giv', 'en-by-name.']);
  const events = [...streamed, input('{"password":"in-'), input('a-field"}'), call];
  const output = build.toolResult(call, 'DB_PASSWORD=in-a-listing\nfrom-the-host');
  const failure$ = throwError(() => new Error('No luck with from-the-host'));
  const text = recordingOf(concat(events, [output], failure$), ['given-by-name']);
  vi.unstubAllEnvs();

  expect(text).not.toMatch(/api03|three|giv|by-name|a-field|a-listing|from-the-host/);
  expect(text).toContain('"key":"Enter"');
  expect(watch(replay(text, { speed: Infinity }).pipe(textDeltas())).values.join('')).toBe('Use sk-ant-***, ***.');
  expect(watch(from(streamed).pipe(textDeltas())).values[0]).toBe('Use sk-ant-');
});

test('a run of the real CLI gives the same answer, calls and cost when the fake replays it', async () => {
  const { claude } = await realClaude([write('a.txt'), 'It is written.']);
  let text = '';
  const approve = { onPermission: () => allow() };
  const real = await lastValueFrom(
    claude.query('Go', approve).pipe(
      record((line) => (text += line)),
      result(),
    ),
  );
  const fake = fakeClaude(replay(text, { speed: Infinity }), approve);
  const { text: answer, costUsd, toolCalls, usage } = real;
  expect(await fake.ask('Go')).toMatchObject({ text: answer, costUsd, toolCalls, usage });
  expect([answer, costUsd, fake.runs[0]?.answers.length]).toEqual(['It is written.', 0.006, 1]);
});

const folder = process.env.RXCLAUDE_TEST_RECORDINGS;
if (!folder) console.warn('Set RXCLAUDE_TEST_RECORDINGS to test replay() on captures.');

describe.skipIf(!folder)("captures of the CLI's stdout", () => {
  const read = (name: string) => readFileSync(join(folder!, `${name}.jsonl`), 'utf8');

  test.each([
    ['denied-2.0.21', 1, 0.01798535, 1, 'completed'],
    ['simple-2.1.62', 1, 0.05091335, 0, 'completed'],
    ['partial-text-2.1.152', 1, 0.0154683, 0, 'completed'],
    ['partial-thinking-2.1.159', 1, 0.002696, 0, 'completed'],
    ['control-request-2.1.185', 1, 0.0200312, 1, 'completed'],
    ['multi-turn-2.1.225', 2, 0.0068268, 0, 'completed'],
    ['parallel-tools-2.1.225', 1, 0.0206712, 4, 'completed'],
    ['tool-error-2.1.225', 1, 0.0163856, 3, 'completed'],
    ['subagent-2.1.225', 1, 0.012931, 1, 'completed'],
    ['denied-2.1.225', 1, 0.0150622, 1, 'completed'],
    ['max-turns-2.1.225', 1, 0.0047613, 1, 'failed'],
    ['interrupt-2.1.225', 1, 0.0070086, 1, 'interrupted'],
    ['compact-2.1.226', 4, 0.0313168, 0, 'completed'],
  ])('%s plays as it is, and through the fake', async (name, turns, usd, calls, status) => {
    let turn = 0;
    const claude = fakeClaude(() => replay(read(name), { turn: turn++ }), { onPermission: () => allow() });
    const played = await all(claude.duplex(from(Array<string>(turns).fill('Go'))));
    for (const events$ of [replay(read(name)), from(played)]) {
      expect(watch(events$.pipe(cumulativeCost())).values.at(-1)).toBeCloseTo(usd, 8);
      expect(watch(events$.pipe(toolCalls())).values).toHaveLength(calls);
      expect(watch(events$.pipe(turnResults())).values.map((each) => each.status)).toEqual(Array(turns).fill(status));
    }
    const textOf = (events$: any) => watch(events$.pipe(textDeltas())).values.join('');
    expect(textOf(from(played))).toBe(textOf(replay(read(name))));
  });
});

test('records an output that a schema has made into more than data, and does not fail the run', async () => {
  const output = { toJSON: () => 'as data' };
  let recording = '';
  await of(build.result({ output }))
    .pipe(record((line) => (recording += line)))
    .forEach(() => {});
  expect(recording).toContain('"structured_output":"as data"');
});
