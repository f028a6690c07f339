import type { ClaudeEvent } from '../../index.js';

type Block<Event> = Event extends { message: { content: infer Content } } ? Exclude<Content, string> : never;

const LONGEST = 80;

/** A value as JSON, cut short. */
export function brief(value: unknown): string {
  const json = JSON.stringify(value) ?? String(value);
  return json.length > LONGEST ? `${json.slice(0, LONGEST)}…` : json;
}

function describeBlock(block: Block<ClaudeEvent>[number]): string {
  if (block.type === 'text') return `text ${brief(block.text)}`;
  if (block.type === 'thinking') return `thinking ${brief(block.thinking)}`;
  if (block.type === 'tool_use') return `call ${block.name} ${brief(block.input)}`;
  if (block.type === 'tool_result') return `tool ${block.is_error ? 'error' : 'result'} ${brief(block.content)}`;
  return block.type;
}

function describeContent(event: ClaudeEvent): string {
  switch (event.type) {
    case 'assistant':
    case 'user': {
      const { content } = event.message;
      return typeof content === 'string' ? `user ${brief(content)}` : content.map(describeBlock).join(', ');
    }
    case 'stream_event': {
      if (event.abandoned_blocks) return 'stream abandoned';
      if (event.event.type !== 'content_block_delta') return event.event.type;
      const { type, ...piece } = event.event.delta;
      return `${type} ${brief(Object.values(piece)[0])}`;
    }
    case 'result':
      if (!event.is_error && !event.failure) return `result ${brief(event.result)}`;
      return `result: ${event.failure?.code ?? event.terminal_reason ?? event.subtype}`;
    case 'system':
      return 'status' in event ? `${event.subtype} ${event.status}` : event.subtype;
    case 'prompt':
      return `prompt ${brief(event.content)}`;
    case 'cost':
      return `${event.final ? 'final ' : ''}cost $${event.deltaUsd}`;
    case 'permission_request':
      return `permission_request ${event.toolName} ${brief(event.input)}`;
    case 'elicitation_request':
      return `elicitation_request ${brief(event.message)}`;
    case 'permission_settled':
    case 'elicitation_settled':
      return `${event.type} ${event.outcome}`;
    case 'retry':
      return `retry ${event.attempt} after ${event.code}`;
    case 'task_output':
      return `task_output ${brief(event.output)}`;
    default:
      return event.type;
  }
}

/** An event in a few words, such as `call Bash {"command":"ls"}`. */
export const describeEvent = (event: ClaudeEvent): string =>
  ('parent_tool_use_id' in event && event.parent_tool_use_id ? 'subagent: ' : '') + describeContent(event);
