import { compareVersions, validate } from 'compare-versions';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import type { Context } from './context.js';
import { run, stdoutOf } from './run.js';

/** The version of the CLI. */
export interface VersionInfo {
  /** Such as `2.1.358`. */
  readonly version: string;
  /** Its first number. */
  readonly major: number;
  /** Its second. */
  readonly minor: number;
  /** Its third. */
  readonly patch: number;
  /** Where it stands against the client's `testedVersions`. With none, it is `tested`. */
  readonly status: 'tested' | 'newer_untested' | 'older_than_minimum';
}

function compare(found: string, bound: string, option: string): number {
  if (!validate(bound)) throw invalidOptions(`"${option}" must hold a version, such as 2.1.358.`);
  return compareVersions(found, bound);
}

function statusOf(found: string, tested: Context['options']['testedVersions']): VersionInfo['status'] {
  if (!tested) return 'tested';
  const isOlder = compare(found, tested.min, 'testedVersions') < 0;
  if (!isOlder && compare(found, tested.max, 'testedVersions') <= 0) return 'tested';
  process.emitWarning(`Claude Code ${found} is outside the tested range, ${tested.min} to ${tested.max}.`, {
    code: 'RXCLAUDE_UNTESTED_VERSION',
  });
  return isOlder ? 'older_than_minimum' : 'newer_untested';
}

export async function version(
  context: Context,
  { minimum }: { readonly minimum?: string | undefined } = {},
): Promise<VersionInfo> {
  const ended = await run(context, { name: '--version' });
  const [found, major, minor, patch] = /^(\d+)\.(\d+)\.(\d+)/m.exec(stdoutOf(ended)) ?? [];
  if (!found) throw ended.failure(`it printed no version: ${ended.stdout}`);
  if (minimum !== undefined && compare(found, minimum, 'minimum') < 0) {
    throw new ClaudeError('version', `Claude Code is ${found}, and ${minimum} or newer is needed. Update it.`);
  }
  const status = statusOf(found, context.options.testedVersions);
  return { version: found, major: Number(major), minor: Number(minor), patch: Number(patch), status };
}
