export const SESSION_ID = '00000000-0000-4000-8000-000000000000';
export const MODEL = 'claude-sonnet-4-6';
export const CLI_VERSION = '2.1.358';

/** An id that follows from the content, so that things built alike are equal and others differ. */
export function idOf(prefix: string, ...content: unknown[]): string {
  let hash = 0;
  for (const character of JSON.stringify(content)) hash = (hash * 131 + character.codePointAt(0)!) % (2 ** 45 - 55);
  return `${prefix}_${hash.toString(36)}`;
}
