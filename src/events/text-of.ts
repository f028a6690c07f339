/** The text in a prompt, a message or a tool's result, a block to a line. */
export const textOf = (content: string | readonly { readonly type: string; readonly text?: string }[] = ''): string =>
  typeof content === 'string' ? content : content.flatMap(({ type, text }) => (type === 'text' ? text : [])).join('\n');
