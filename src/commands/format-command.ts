import { join, quote } from 'shlex';
import { maskCommand } from '../process/mask-command.js';
import type { Command } from '../process/spawn.js';

/** What makes `env` pass on the same variables of the host. Only those that the host has need removing. */
function inheritance({ inheritEnv, unsetEnv, env }: Command): string[] {
  if (inheritEnv === true) {
    return unsetEnv.filter((name) => name === 'CLAUDECODE' || name in process.env).map((name) => `-u ${quote(name)}`);
  }
  const kept = (inheritEnv || []).filter((name) => /^\w+$/.test(name) && !unsetEnv.includes(name) && !(name in env));
  return ['-i', ...kept.map((name) => `\${${name}+"${name}=$${name}"}`)];
}

/**
 * A command as text for a POSIX shell, with secrets masked: the folder, a line for each variable, and the program.
 *
 * @example
 * console.log(formatCommand(claude.describe('Fix the bug')));
 */
export function formatCommand(command: Command): string {
  const { file, args, env, cwd, scratchCwd, inheritEnv } = maskCommand(command);
  const variables = Object.entries(env);
  // A shell assigns only its own kind of name, and `env -i` would drop what it had assigned.
  const isAssigned = ([name]: [string, string]): boolean => inheritEnv === true && /^[a-z_]\w*$/i.test(name);
  const inline = variables.filter((variable) => !isAssigned(variable)).map((variable) => quote(variable.join('=')));
  const folder = scratchCwd ? '"$(mktemp -d)"' : cwd && quote(cwd.startsWith('-') ? `./${cwd}` : cwd);
  // `env` would take a program with `=` in its path for a variable.
  const program = file.includes('=') ? ['nice', '-n0', file] : [file];
  return [
    ...(folder ? [`cd ${folder} &&`] : []),
    ...variables.filter(isAssigned).map(([name, value]) => `${name}=${quote(value)} \\`),
    ['env', ...inheritance(command), ...inline, join([...program, ...args])].join(' '),
  ].join('\n');
}
