import { defer, EMPTY, ignoreElements, onErrorResumeNext, type Observable } from 'rxjs';
import type { CliRequest } from '../events/schemas/control.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import { environmentOf } from '../process/environment.js';
import type { Request } from './control-requests.js';
import { toolUseIdIn } from './mcp-endpoint.js';

/**
 * Gives a function that sets a process's TRACEPARENT, under which the CLI puts its own spans and which Bash inherits.
 * `undefined` puts back what the process was started with, so that no trace reaches a later turn or run.
 */
export function traceparentSetter(
  { command, initialize }: StreamingLaunch,
  request: Request,
): (traceparent: string | undefined) => Observable<never> {
  let current: string | undefined;
  return (wanted) =>
    defer(() => {
      if (wanted === current) return EMPTY;
      current = wanted;
      const { env } = initialize.settings as { env: Record<string, unknown> };
      const TRACEPARENT = wanted ?? env.TRACEPARENT ?? environmentOf(command).TRACEPARENT ?? '';
      // A trace with a gap is no reason to fail a turn.
      return onErrorResumeNext(request('apply_flag_settings', { settings: { env: { TRACEPARENT } } })).pipe(
        ignoreElements(),
      );
    });
}

/** The tool call that a request of the CLI is about, if it is about one. */
export function toolUseIdOf(asked: CliRequest): string | undefined {
  if (asked.subtype !== 'mcp_message') return ('tool_use_id' in asked && asked.tool_use_id) || undefined;
  return toolUseIdIn(asked.message.params);
}
