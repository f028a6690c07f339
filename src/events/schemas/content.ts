import * as z from 'zod';
import { jsonObject, open, openUnion } from './open.js';

const source = z.object({
  type: open<'base64' | 'url' | 'text'>(),
  media_type: z.string().optional(),
  data: z.string().optional(),
  url: z.string().optional(),
});

const citation = z.object({
  type: open<'char_location' | 'page_location' | 'content_block_location' | 'web_search_result_location'>(),
  cited_text: z.string().optional(),
  document_index: z.number().optional(),
  document_title: z.string().nullish(),
  title: z.string().nullish(),
  url: z.string().optional(),
});

const text = z.object({ type: z.literal('text'), text: z.string() });
const citedText = z.object({ ...text.shape, citations: z.array(citation).nullish() });
const image = z.object({ type: z.literal('image'), source });
const document = z.object({ type: z.literal('document'), source, title: z.string().nullish() });
const thinking = z.object({ type: z.literal('thinking'), thinking: z.string() });
const toolUse = z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: jsonObject });
const toolResult = z.object({
  type: z.literal('tool_result'),
  tool_use_id: z.string(),
  content: z.union([z.string(), z.array(openUnion([text, image, document]))]).optional(),
  is_error: z.boolean().optional(),
});

export const assistantBlock = openUnion([citedText, thinking, toolUse]);
export const userBlock = openUnion([toolResult, text, image, document]);

/** Text from the user or the model. */
export interface TextBlock extends z.infer<typeof text> {}
/** A source of one block of the model's text, as the API gives it. */
export interface BlockCitation extends z.infer<typeof citation> {}
/** An image, as base64 data or a URL. */
export interface ImageBlock extends z.infer<typeof image> {}
/** A PDF or a text document. */
export interface DocumentBlock extends z.infer<typeof document> {}
/** The model's reasoning. */
export interface ThinkingBlock extends z.infer<typeof thinking> {}
/** The model asks for a tool. */
export interface ToolUseBlock extends z.infer<typeof toolUse> {}
/** What a tool gave back. */
export interface ToolResultBlock extends z.infer<typeof toolResult> {}
/** What a prompt, or a tool's output, is made of. */
export type ContentBlock = TextBlock | ImageBlock | DocumentBlock;
