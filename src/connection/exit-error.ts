import { ClaudeError, type ClaudeErrorData } from '../errors/claude-error.js';
import { tooOld } from './handshake.js';

/** After SIGINT, and after Ctrl-C on Windows. */
const CTRL_C = [130, 0xc000013a];

/** How the CLI words its refusal to start with some option. Another try would end the same way. */
const REFUSALS =
  /^error: (unknown option|option|invalid|session id|can only use|session token)|^--agent .* not found/im;

export const isIdInUse = ({ stderr }: ClaudeErrorData): boolean => /Session ID .* already in use/.test(stderr ?? '');

export const isIdUnknown = ({ message }: ClaudeErrorData): boolean => message.includes('No conversation found');

/** Why a process ended when it was not asked to. */
export function exitError(exitCode: number, stderr: string): ClaudeError {
  const details = { exitCode, stderr };
  const said = stderr.trim().slice(-1000);
  if (CTRL_C.includes(exitCode)) return new ClaudeError('aborted', 'Claude Code was interrupted by Ctrl-C.', details);
  if (/unknown option '--(await-initialize|initialize-fields)/.test(said)) return tooOld().with(details);
  if (REFUSALS.test(said)) {
    return new ClaudeError('invalid_options', `Claude Code refused its options: ${said}`, details);
  }
  const how = exitCode > 128 ? `was ended by signal ${exitCode - 128}` : `exited with code ${exitCode}`;
  const message = `Claude Code ${how} before its work was done${said ? `: ${said}` : '.'}`;
  return new ClaudeError(exitCode === 0 ? 'incomplete' : 'crashed', message, details);
}
