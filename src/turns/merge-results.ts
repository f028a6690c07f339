import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { addByModel } from '../operators/readers/usage.js';

const TOKENS = ['input_tokens', 'output_tokens', 'cache_read_input_tokens', 'cache_creation_input_tokens'] as const;

/** The CLI gives a result each time that the model answers. A turn that waits or goes on has several, and reports one. */
export function mergeResults(earlier: ResultEvent | undefined, later: ResultEvent): ResultEvent {
  if (!earlier) return later;
  const tokens = TOKENS.map((key) => [key, (earlier.usage?.[key] ?? 0) + (later.usage?.[key] ?? 0)] as const);
  const [before, after] = [earlier, later].map((each) => each.model_usage_since_last_result);
  const { origin: _, ...merged } = later;
  const isAnswer = !earlier.is_error && !later.is_error;
  return {
    ...merged,
    ...definedOnly({
      origin: earlier.origin,
      result: isAnswer ? later.result || earlier.result : undefined,
      model_usage_since_last_result: before && after && addByModel(before, after),
    }),
    ...(!('structured_output' in later) && definedOnly({ structured_output: earlier.structured_output })),
    usage: { ...later.usage, ...Object.fromEntries(tokens) },
    num_turns: (earlier.num_turns ?? 0) + (later.num_turns ?? 0),
    duration_ms: (earlier.duration_ms ?? 0) + (later.duration_ms ?? 0),
    permission_denials: [...(earlier.permission_denials ?? []), ...(later.permission_denials ?? [])],
    user_message_uuids: [...(earlier.user_message_uuids ?? []), ...(later.user_message_uuids ?? [])],
  };
}
