import { randomUUID } from 'node:crypto';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { concat, defer, finalize, firstValueFrom, map, NEVER } from 'rxjs';
import type { Budget, HookCallback } from '../index.js';
import type { RunLog } from './run-log.js';

// The caller answers each question after its subscriber has seen every earlier event. So one who unsubscribes on an
// event wins against the next request or tool call, as on one machine, and without Redis nothing is let through.

/** Stands for the caller and its own budgets, so that each request waits for them. */
export const callerBudget = (log: RunLog, mayHaveCap: boolean): Budget => ({
  // It sorts after `fleet:`, as the budgets behind it do, which keeps the order of asking the same everywhere.
  id: 'local:caller',
  // Only the caller knows the cap, but a run sizes its claims only if there is one.
  usd: mayHaveCap ? Infinity : undefined,
  parent: undefined,
  spentUsd: 0,
  remainingUsd: Infinity,
  spentUsd$: NEVER,
  warning$: NEVER,
  exceeded$: NEVER,
  charge: (id, usd, kind) => log.report({ type: 'charge', id, usd, kind }),
  admit: (kind, claim) =>
    defer(() => {
      const id = randomUUID();
      log.report({ type: 'admit', id, kind, claim });
      return concat(log.replyTo(id).pipe(map(() => true)), NEVER).pipe(
        finalize(() => log.report({ type: 'release', id })),
      );
    }),
});

/** Holds a tool call for the caller's go-ahead. The question stays in Redis, as the record that the tool may have run. */
export const callerHook =
  (log: RunLog): HookCallback<'PreToolUse'> =>
  ({ tool_use_id: id }) => {
    log.report({ type: 'tool', id });
    return log.unlessStopped(log.replyTo(id)).pipe(map(() => ({})));
  };

/** Stands for the caller's `schema`, so that a value which that refuses goes back to the model. */
export const callerSchema = (log: RunLog): StandardSchemaV1 => ({
  '~standard': {
    version: 1,
    vendor: 'rxclaude',
    validate(value) {
      const id = randomUUID();
      log.report({ type: 'output', id, value });
      return firstValueFrom(log.unlessStopped(log.replyTo(id)).pipe(map(() => ({ value }))));
    },
  },
});
