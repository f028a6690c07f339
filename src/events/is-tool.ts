import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { ToolInputs } from './tool-inputs.js';

/** A use of a tool: a tool part, a finished call, a `tool_use` block or a permission request. */
export type ToolUse = { readonly input: unknown } & ({ readonly name: string } | { readonly toolName: string });

/** What {@link isTool} needs of a host tool. A browser can make one without the tool's code. */
export interface NamedTool<Input = unknown> {
  /** Its name in events: `mcp__host__<name>`. */
  readonly toolName: string;
  /** The schema that gives its input a type. */
  readonly input: StandardSchemaV1<unknown, Input>;
}

/** A use of a tool with its `input` typed. A part that is still `preparing` may lack any field. */
export type WithInput<Use, Input> = Use extends ToolUse
  ? Use extends { readonly status: infer Status }
    ? | (Use & { readonly status: 'preparing'; readonly input: Partial<Input> })
      | (Use & { readonly status: Exclude<Status, 'preparing'>; readonly input: Input })
    : Use & { readonly input: Input }
  : never;

/**
 * Whether a part, a call or a permission request is of this tool, and if so types its `input`.
 * It goes by the name alone: the input of a call that the CLI refused as malformed is whatever the model wrote.
 *
 * @example
 * const policy = (request) => (isTool(request, 'Bash') && request.input.command === 'npm test' ? allow() : deny());
 */
export function isTool<Use extends object, Name extends keyof ToolInputs>(
  use: Use,
  name: Name,
): use is Use & WithInput<Use, ToolInputs[Name]>;
/** The same for a host tool. `input` is what the model wrote, so the schema's defaults and transforms are not applied. */
export function isTool<Use extends object, Input>(use: Use, tool: NamedTool<Input>): use is Use & WithInput<Use, Input>;
export function isTool(use: { name?: unknown; toolName?: unknown }, tool: string | NamedTool): boolean {
  return 'input' in use && (use.toolName ?? use.name) === (typeof tool === 'string' ? tool : tool.toolName);
}
