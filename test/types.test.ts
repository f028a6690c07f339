// `npm run typecheck:all` is what checks this file. No function here is called, so nothing starts.
import type * as Official from '@anthropic-ai/claude-agent-sdk/sdk-tools';
import { createClaude, defineTool, isTool, iterate, ofType, result, shareRun, turnResults } from 'rxclaude';
import type { Claude, ClaudeError, ClaudeEvent, CostEvent, HookInput, PermissionRequest, Result } from 'rxclaude';
import type { MessagePart, ToolCall, ToolInputs } from 'rxclaude';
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

describe('isTool', () => {
  compiles(
    'types the input of a part, a call and a request',
    (part: MessagePart, call: ToolCall, request: PermissionRequest) => {
      if (isTool(call, 'Write')) expectTypeOf(call.input.content).toEqualTypeOf<string>();
      else expectTypeOf(call.name).toEqualTypeOf<string>();
      if (isTool(request, 'Bash')) expectTypeOf(request.input.command).toEqualTypeOf<string>();
      if (isTool(part, 'Bash')) expectTypeOf(part.input.command).toEqualTypeOf<string | undefined>();
      if (isTool(part, 'Bash') && part.status !== 'preparing') expectTypeOf(part.input.command).toEqualTypeOf<string>();
      // @ts-expect-error There is no such tool.
      isTool(call, 'Shell');
    },
  );

  compiles('types the input of a host tool', (request: PermissionRequest) => {
    const stock = defineTool({ name: 'stock', description: '', input: z.object({ sku: z.string() }), run: () => 1 });
    if (isTool(request, stock)) expectTypeOf(request.input.sku).toEqualTypeOf<string>();
  });

  compiles('names only fields that the official SDK publishes, and takes every input that it allows', () => {
    interface Published {
      Agent: Official.AgentInput;
      AskUserQuestion: Official.AskUserQuestionInput;
      Bash: Official.BashInput;
      Edit: Official.FileEditInput;
      Glob: Official.GlobInput;
      Grep: Official.GrepInput;
      NotebookEdit: Official.NotebookEditInput;
      Read: Official.FileReadInput;
      TaskCreate: Official.TaskCreateInput;
      TaskStop: Official.TaskStopInput;
      TaskUpdate: Official.TaskUpdateInput;
      TodoWrite: Official.TodoWriteInput;
      WebFetch: Official.WebFetchInput;
      WebSearch: Official.WebSearchInput;
      Write: Official.FileWriteInput;
    }
    // The CLI adds the plan to that tool's input, and the published type does not name it.
    type Ours = Omit<ToolInputs, 'ExitPlanMode'>;
    type Unpublished = { [Name in keyof Ours]: Exclude<keyof Ours[Name], keyof Published[Name]> }[keyof Ours];
    expectTypeOf<Unpublished>().toBeNever();
    expectTypeOf<Published>().toExtend<Ours>();
  });
});
