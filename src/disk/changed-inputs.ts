import type { PermissionSettledEvent } from '../events/permissions.js';
import { tryParseJson } from '../events/try-parse-json.js';
import { blocksOf, type TranscriptLine } from './transcript-line.js';

/** Finds the inputs that ran in place of the model's. A transcript has them only where a hook printed them. */
export class ChangedInputs {
  readonly #byCall = new Map<string | undefined, { toolName: string; input: Record<string, unknown> }>();

  note({ attachment }: TranscriptLine): void {
    if (attachment?.hookEvent !== 'PreToolUse') return;
    const { stdout = '', toolUseID, hookName = '' } = attachment;
    const output = tryParseJson(stdout) as { hookSpecificOutput?: { updatedInput?: Record<string, unknown> } } | null;
    const input = output?.hookSpecificOutput?.updatedInput;
    if (input) this.#byCall.set(toolUseID, { toolName: hookName.replace('PreToolUse:', ''), input });
  }

  /** What a live run emits for a result's call, if a hook had the last word on its input. */
  settledBy(line: TranscriptLine): PermissionSettledEvent | undefined {
    if (line.executedInput?.sources?.at(-1) !== 'settings-hook') return undefined;
    const id = blocksOf(line)[0]?.tool_use_id ?? '';
    const changed = this.#byCall.get(id);
    this.#byCall.delete(id);
    const by = line.permissionDecision?.source?.startsWith('user') ? undefined : 'rule';
    return (
      changed && { type: 'permission_settled', id, outcome: 'allowed', toolUseId: id, ...(by && { by }), ...changed }
    );
  }
}
