import { readFile } from 'node:fs/promises';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { ClaudeError, messageOf } from '../errors/claude-error.js';

const signIn = z.looseObject({
  accessToken: z.string().min(1),
  refreshToken: z.string().nullish(),
  expiresAt: z.number().nullish(),
});
const credentials = z.looseObject({ claudeAiOauth: signIn });

/** A credentials file as it was read. */
export interface StoredCredentials {
  readonly path: string;
  readonly bytes: Buffer;
  readonly json: z.infer<typeof credentials>;
}

export async function readCredentials(path: string): Promise<StoredCredentials> {
  const unusable = (why: string): ClaudeError =>
    new ClaudeError('auth', `Cannot use the credentials in ${path}: ${why}. Sign in with \`claude auth login\`.`);
  const bytes = await readFile(path).catch((error: unknown) => {
    throw unusable(messageOf(error));
  });
  try {
    return { path, bytes, json: credentials.parse(JSON.parse(new TextDecoder().decode(bytes))) };
  } catch {
    // The parser's own message can quote a token.
    throw unusable('it is not JSON with a claudeAiOauth.accessToken');
  }
}

/** Saves the sign-in of a copy to its source if it was renewed, and tells whether it did. */
export async function writeBack(source: StoredCredentials, copyPath: string): Promise<boolean> {
  const old = source.json.claudeAiOauth;
  // When the service rejects a refresh, the CLI blanks both tokens of the copy.
  const renewed = (await readCredentials(copyPath).catch(() => undefined))?.json.claudeAiOauth;
  if (!renewed?.refreshToken || !renewed.expiresAt || renewed.expiresAt <= Date.now()) return false;
  // A new refresh token spends the old one, so it is kept even when the access token beside it expires sooner.
  const isRotated = renewed.refreshToken !== old.refreshToken;
  if (!isRotated && renewed.expiresAt <= (old.expiresAt ?? 0)) return false;
  // Someone who has signed in or out meanwhile wins.
  if (!(await readFile(source.path).catch(() => undefined))?.equals(source.bytes)) return false;
  const text = JSON.stringify({ ...source.json, claudeAiOauth: renewed });
  await writeFileAtomic(source.path, text, { mode: 0o600 }).catch((error: unknown) => {
    throw new ClaudeError('auth', `Cannot save the renewed sign-in to ${source.path}: ${messageOf(error)}`);
  });
  return true;
}
