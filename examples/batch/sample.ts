import type { ModelReply, ModelRequest } from 'rxclaude/testing';

export const INSTRUCTION = 'Replace var with const.';

const NAMES = ['cart', 'coupon', 'invoice', 'order', 'price', 'refund', 'stock', 'tax'];

export const FILES = Object.fromEntries(
  NAMES.map((name) => [`${name}.js`, `export ${name === 'price' ? 'const' : 'var'} ${name} = {};\n`]),
);

/** The scripted model reads the file that the prompt names, and edits it if there is something to change. */
export function script({ prompt, step, toolResults }: ModelRequest): ModelReply {
  const file_path = prompt.split('this file: ')[1];
  if (step === 0) return { tools: [{ name: 'Read', input: { file_path } }] };
  if (step > 1 || !toolResults[0]?.text.includes('export var')) return 'Done.';
  return { tools: [{ name: 'Edit', input: { file_path, old_string: 'var', new_string: 'const' } }] };
}
