import type { StandardSchemaV1 } from '@standard-schema/spec';
import { invalidOptions } from '../errors/claude-error.js';
import type { Awaitable } from '../events/awaitable.js';
import { inputSchemaOf, type JsonSchema } from './schema.js';

/** The in-process MCP server that holds the host's tools. */
export const HOST_SERVER = 'host';

/** What a host tool is given beside its input. */
export interface ToolContext {
  /** Fires when the run is stopped or the call is withdrawn. */
  readonly signal: AbortSignal;
  /** The id of the call's `tool_use` block. */
  readonly toolUseId: string | undefined;
}

/** What {@link defineTool} takes. */
export interface ToolDefinition<Input = unknown, Name extends string = string> {
  /** Letters, digits, `_` and `-`. */
  readonly name: Name;
  /** Tells the model what the tool does and when to use it. */
  readonly description: string;
  /** A Standard Schema of an object. The model's arguments are checked against it. */
  readonly input: StandardSchemaV1<unknown, Input>;
  /** What the model is shown, for a schema library that writes no JSON Schema. */
  readonly jsonSchema?: JsonSchema;
  /** Says that it changes nothing, so that the calls of one message run side by side. */
  readonly readOnly?: boolean;
  /**
   * Does the work. A string goes to the model as it is, an MCP result (`{ content: [...] }`, which can hold images)
   * too, and any other value as JSON. A throw goes back as an error result, and the turn goes on.
   */
  run(input: Input, context: ToolContext): Awaitable<unknown>;
}

/** A tool that runs in this process, for the `hostTools` option. */
export interface HostTool<Input = unknown, Name extends string = string> extends ToolDefinition<Input, Name> {
  /** Its name in events, rules and hooks: `mcp__host__<name>`. */
  readonly toolName: `mcp__host__${Name}`;
  /** Its input as the model is shown it. */
  readonly jsonSchema: JsonSchema;
}

/**
 * Makes a function of the host into a tool. It needs no approval.
 *
 * @example
 * const stock = defineTool({
 *   name: 'stock',
 *   description: 'How many of an item are in stock',
 *   input: z.object({ sku: z.string() }),
 *   run: ({ sku }) => warehouse.count(sku),
 * });
 */
export function defineTool<Input, const Name extends string = string>(
  definition: ToolDefinition<Input, Name>,
): HostTool<Input, Name> {
  const { name, input, jsonSchema } = definition;
  if (typeof name !== 'string' || !/^[\w-]{1,53}$/.test(name)) {
    throw invalidOptions(`A tool's name must be 1 to 53 letters, digits, "_" or "-", unlike "${name}".`);
  }
  if (!input?.['~standard'] || typeof definition.run !== 'function') {
    throw invalidOptions(`The tool "${name}" needs a Standard Schema as "input" and a function as "run".`);
  }
  if (typeof (definition.readOnly ?? false) !== 'boolean') {
    throw invalidOptions(`In the tool "${name}", "readOnly" must be true or false.`);
  }
  const json = inputSchemaOf(`The input of the tool "${name}"`, { schema: input, jsonSchema });
  return { ...definition, toolName: `mcp__${HOST_SERVER}__${name}`, jsonSchema: json };
}
