// `npm run typecheck:all` is what checks this file. No function here is called, so nothing starts.
import { createClaude, defineTool, iterate, ofType, result, shareRun, turnResults } from 'rxclaude';
import type { Claude, ClaudeError, ClaudeEvent, CostEvent, HookInput, PermissionRequest, Result } from 'rxclaude';
import type { Fleet } from 'rxclaude/bullmq';
import { firstValueFrom, of, type Observable } from 'rxjs';
import { describe, expect, expectTypeOf, test } from 'vitest';
import * as z from 'zod';

const compiles = (name: string, code: (...given: never[]) => unknown) =>
  test(name, () => expect(code).toBeTypeOf('function'));

describe('narrowing', () => {
  compiles('events, on type and subtype', (event: ClaudeEvent) => {
    if (event.type === 'cost') expectTypeOf(event.deltaUsd).toEqualTypeOf<number>();
    if (event.type === 'system' && event.subtype === 'init') expectTypeOf(event.model).toEqualTypeOf<string>();
    // @ts-expect-error Only a cost has it.
    if (event.type === 'prompt') return event.deltaUsd;
    // @ts-expect-error There is no such event.
    return event.type === 'costs';
  });

  compiles('blocks', (event: ClaudeEvent) => {
    if (event.type !== 'assistant') return;
    for (const block of event.message.content) {
      if (block.type === 'text') expectTypeOf(block.text).toEqualTypeOf<string>();
      if (block.type === 'tool_use') expectTypeOf(block.input).toEqualTypeOf<Record<string, unknown>>();
      // @ts-expect-error A call has no text.
      if (block.type === 'tool_use') block.text.trim();
    }
  });

  compiles('deltas', (frame: ClaudeEvent) => {
    if (frame.type !== 'stream_event' || frame.event.type !== 'content_block_delta') return;
    const { delta } = frame.event;
    if (delta.type === 'text_delta') expectTypeOf(delta.text).toEqualTypeOf<string>();
    if (delta.type === 'input_json_delta') expectTypeOf(delta.partial_json).toEqualTypeOf<string>();
    // @ts-expect-error Reasoning is under `thinking`.
    if (delta.type === 'thinking_delta') delta.text.trim();
  });

  compiles('ofType', async (events$: Observable<ClaudeEvent>) => {
    const event = await firstValueFrom(events$.pipe(ofType('cost', 'permission_request')));
    expectTypeOf(event).toEqualTypeOf<CostEvent | PermissionRequest>();
    // @ts-expect-error There is no such event.
    events$.pipe(ofType('costs'));
  });

  compiles('results, on status', (turn: Result<number>) => {
    expectTypeOf(turn.output).toEqualTypeOf<number | undefined>();
    if (turn.status === 'completed') expectTypeOf(turn.output).toEqualTypeOf<number>();
    if (turn.status === 'failed') expectTypeOf(turn.error).toEqualTypeOf<ClaudeError>();
    if (turn.status === 'interrupted') expectTypeOf(turn.error).toEqualTypeOf<undefined>();
  });

  compiles('hooks, by their key or on hook_event_name', (input: HookInput) => {
    if (input.hook_event_name === 'UserPromptSubmit') expectTypeOf(input.prompt).toEqualTypeOf<string>();
    createClaude({
      hooks: {
        PreCompact: [{ hooks: [({ trigger }) => void expectTypeOf(trigger).toEqualTypeOf<'manual' | 'auto'>()] }],
        // @ts-expect-error A stop is about no tool.
        Stop: [{ hooks: [({ tool_name }) => void tool_name] }],
        // @ts-expect-error There is no such decision.
        PreToolUse: [{ hooks: [() => ({ hookSpecificOutput: { permissionDecision: 'maybe' } })] }],
      },
    });
  });
});

describe("a schema's output type reaches", () => {
  const schema = z.object({ size: z.string().transform(Number) });
  type Output = { size: number };

  compiles('ask, of a client or a fleet', async (claude: Claude, fleet: Fleet) => {
    expectTypeOf((await claude.ask('Go', { schema })).output).toEqualTypeOf<Output>();
    expectTypeOf((await fleet.ask('Go', { schema })).output).toEqualTypeOf<Output>();
    expectTypeOf((await claude.ask('Go')).output).toBeUnknown();
    expectTypeOf((await claude.ask('Go', { jsonSchema: { type: 'object' } })).output).toBeUnknown();
    // @ts-expect-error The schema gives another type.
    await claude.ask<string>('Go', { schema });
  });

  compiles('query and result(), through other operators', async (claude: Claude) => {
    const run$ = claude.query('Go', { schema });
    expectTypeOf((await firstValueFrom(run$.pipe(shareRun(), result()))).output).toEqualTypeOf<Output>();
    for await (const event of iterate(run$)) {
      if (event.type === 'result') expectTypeOf(event.structured_output).toEqualTypeOf<Output | undefined>();
    }
  });

  compiles('duplex and turnResults()', async (claude: Claude) => {
    const turn = await firstValueFrom(claude.duplex(of('Go'), { schema }).pipe(turnResults()));
    expectTypeOf(turn).toEqualTypeOf<Result<Output>>();
  });

  compiles('a session', async (claude: Claude) => {
    const session = claude.session({ schema });
    expectTypeOf((await firstValueFrom(session.send('Go').pipe(result()))).output).toEqualTypeOf<Output>();
    expectTypeOf(await firstValueFrom(session.events$.pipe(turnResults()))).toEqualTypeOf<Result<Output>>();
  });

  compiles("a host tool's function", () =>
    defineTool({
      name: 'measure',
      description: 'Measures',
      input: schema,
      run: (input) => void expectTypeOf(input).toEqualTypeOf<Output>(),
    }),
  );
});
