import { parse } from 'yaml';
import { messageOf } from '../errors/claude-error.js';
import { readBytes } from './files.js';
import { namesIn } from './front-matter.js';
import type { SkipOptions } from './reader.js';

/** A Markdown file with front matter. */
export interface MarkdownFile {
  /** Where it is. */
  readonly path: string;
  /** All its front matter, unknown keys too. */
  readonly frontMatter: Readonly<Record<string, unknown>>;
  /** The text after that, trimmed, with `\n` for line endings. */
  readonly body: string;
}

/** The CLI ends the front matter at the next three dashes, even in the middle of a line. */
const FRONT_MATTER = /^---[^\S\n]*\n(.*?)---/s;

/** The fields, or else what is wrong. */
function fieldsOf(yaml: string): Record<string, unknown> | string {
  try {
    const fields: unknown = parse(yaml, { uniqueKeys: false, logLevel: 'error', prettyErrors: false }) ?? {};
    const isMap = typeof fields === 'object' && !Array.isArray(fields);
    return isMap ? (fields as Record<string, unknown>) : 'Each line needs a key, a colon and a plain space';
  } catch (error) {
    return messageOf(error);
  }
}

/** The CLI's second try at what is not YAML: tabs indent, and a value with YAML's punctuation in it is plain text. */
const repaired = (yaml: string): string =>
  yaml
    .replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
    .replace(/^([\w-]+):[ \t]+(\S(?:.*\S)?)[ \t]*$/gm, (line, key: string, value: string) => {
      const isQuotedOrList = /^(".*"|'.*'|\[.*\])$/.test(value) && typeof fieldsOf(line) === 'object';
      return !isQuotedOrList && /[{}[\]*&#!|>%@`]|: /.test(value) ? `${key}: ${JSON.stringify(value)}` : line;
    });

/** Reads a file as the CLI does, and reports what the CLI passes over in silence. */
export async function readMarkdown(path: string, { onSkip }: SkipOptions): Promise<MarkdownFile> {
  const text = new TextDecoder().decode(await readBytes(path)).replaceAll('\r\n', '\n');
  if (/[\uFFFD\0]/.test(text)) onSkip?.({ path, reason: 'Not UTF-8, so the CLI misreads it. Save it as UTF-8' });
  const [head = '', yaml = ''] = FRONT_MATTER.exec(text) ?? [];
  let fields = fieldsOf(yaml);
  if (typeof fields === 'string') fields = fieldsOf(repaired(yaml));
  if (typeof fields === 'string') {
    onSkip?.({ path, reason: `The front matter is not valid YAML, so the CLI ignores it: ${fields}` });
    fields = {};
  }
  if (!head && /^\s*---/.test(text)) {
    onSkip?.({
      path,
      reason: 'Front matter needs "---" alone on the first line, again at its end, and LF or CRLF line ends',
    });
  }
  return { path, frontMatter: fields, body: text.slice(head.length).trim() };
}

/** A front matter value as text, unless it is empty, a list or a map. */
export const textField = (value: unknown): string | undefined =>
  (['string', 'number', 'boolean'].includes(typeof value) && String(value).trim()) || undefined;

/** A YAML list, or names with commas or spaces between them. */
export const listField = (value: unknown): string[] | undefined =>
  value === undefined ? undefined : [value].flat().flatMap((item) => namesIn(textField(item) ?? ''));
