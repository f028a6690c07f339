import { isDeepStrictEqual } from 'node:util';
import type { ClaudeEvent, PermissionRequest, PermissionSettledEvent, ToolUseBlock } from '../index.js';

/** The approvals that no call has used yet. After a pause the model repeats a call under an id that they do not name. */
export class Approvals {
  readonly #byId = new Map<string, { readonly request: PermissionRequest; settled?: PermissionSettledEvent }>();

  observe(event: ClaudeEvent): void {
    // A policy may edit the input in place.
    if (event.type === 'permission_request')
      this.#byId.set(event.id, { request: { ...event, input: structuredClone(event.input) } });
    else if (event.type === 'prompt' && !event.joined) this.#forgetSettled();
    if (event.type !== 'permission_settled') return;
    const approval = this.#byId.get(event.id);
    if (approval && event.outcome === 'allowed') approval.settled = event;
    else this.#byId.delete(event.id);
  }

  /** Removes and gives the approval of a call with this tool and input. */
  take({ name, input }: ToolUseBlock): PermissionSettledEvent | undefined {
    for (const [id, { request, settled }] of this.#byId) {
      if (!settled || request.toolName !== name || !isDeepStrictEqual(request.input, input)) continue;
      this.#byId.delete(id);
      return settled;
    }
    return undefined;
  }

  #forgetSettled(): void {
    for (const [id, { settled }] of this.#byId) if (settled) this.#byId.delete(id);
  }
}
