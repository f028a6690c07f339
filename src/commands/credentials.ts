import { access, constants, readFile, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { checked, readBytes } from '../disk/files.js';
import { decodeText, parseJson } from '../disk/json-text.js';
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
  try {
    const bytes = await readBytes(path);
    return { path, bytes, json: checked(credentials, parseJson(decodeText(bytes))) };
  } catch (error) {
    const advice = 'Sign in with `claude auth login`.';
    throw new ClaudeError('auth', `Cannot use the credentials in ${path}: ${messageOf(error)}. ${advice}`);
  }
}

const cannotSave = ({ path }: StoredCredentials, cause: unknown): ClaudeError =>
  new ClaudeError('auth', `Cannot save a renewed sign-in to ${path}: ${messageOf(cause)}`);

/** A renewal spends the old token, so one that could not be saved would sign the user out. */
export async function requireWritable(source: StoredCredentials): Promise<void> {
  try {
    await access(dirname(await realpath(source.path)), constants.W_OK);
  } catch (error) {
    throw cannotSave(source, error);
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
    throw cannotSave(source, error);
  });
  return true;
}
