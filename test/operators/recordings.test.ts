import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cumulativeCost, result, textDeltas, textSoFar, toolCalls, turnResults } from 'rxclaude/operators';
import { from, lastValueFrom } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { parseLine } from '../../src/events/parse.js';
import { all } from '../support/client.js';

const folder = process.env.RXCLAUDE_TEST_RECORDINGS;
if (!folder) console.warn('Set RXCLAUDE_TEST_RECORDINGS to test the operators on recordings.');

const linesOf = (file: string) => readFileSync(join(folder!, file), 'utf8').split('\n').filter(Boolean);
const eventsOf = (file: string) => linesOf(file).map(parseLine);

const ROW = /^\| (\S+\.jsonl) \| [\d.]+ \| (\d+) \| ([\d.]+) \| (\d+) \| (?:`(".*?")`|none) \|/;
const rows = (folder ? linesOf('SOURCES.md') : []).flatMap((line) => {
  const [, file, results, usd, calls, text] = ROW.exec(line) ?? [];
  return file ? [{ file, results: +results!, usd: +usd!, calls: +calls!, text: text ? JSON.parse(text) : '' }] : [];
});

describe.runIf(folder)('recordings of the live API', () => {
  test('each has a row of right values', () => {
    const files = readdirSync(folder!).filter((name) => name.endsWith('.jsonl'));
    expect(files).not.toEqual([]);
    expect(rows.map(({ file }) => file).sort()).toEqual(files.sort());
  });

  test.each(rows)('$file', async ({ file, results, usd, calls, text }) => {
    const events = eventsOf(file);
    expect(events.filter((event) => event.type === 'unknown' && !(event.raw as any)._meta)).toEqual([]);

    const turns = await all(from(events).pipe(turnResults()));
    expect(turns).toHaveLength(results);
    expect(turns.at(-1)!.text.slice(0, 40)).toBe(text);
    expect(turns.reduce((sum, turn) => sum + turn.costUsd, 0)).toBeCloseTo(usd, 8);
    expect(await lastValueFrom(from(events).pipe(cumulativeCost()))).toBeCloseTo(usd, 8);
    expect(await all(from(events).pipe(toolCalls()))).toHaveLength(calls);
  });

  test.each(['partial-text-2.1.152', 'partial-thinking-2.1.159', 'simple-2.1.62'])(
    '%s shows its text once',
    async (name) => {
      const events$ = from(eventsOf(`${name}.jsonl`));
      const { text } = await lastValueFrom(events$.pipe(result()));
      expect((await all(events$.pipe(textDeltas()))).join('')).toBe(text);
      expect(await lastValueFrom(events$.pipe(textSoFar()))).toBe(text);
    },
  );

  test.each([
    ['max-turns-2.1.225', 'max_turns', 0.0047613],
    ['interrupt-2.1.225', 'aborted', 0.0070086],
    ['compact-2.1.226', 'incomplete', 0.0313168],
  ])('%s ends as %s, with its cost', async (name, code, costUsd) => {
    await expect(lastValueFrom(from(eventsOf(`${name}.jsonl`)).pipe(result()))).rejects.toMatchObject({
      code,
      costUsd,
    });
  });
});
