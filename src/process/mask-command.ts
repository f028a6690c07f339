import { isSecretName, MASK, redact, secretsIn } from '../errors/redact.js';
import type { Command } from './spawn.js';

/** A copy of a command that is safe to show. */
export function maskCommand(command: Command): Command {
  const secrets = secretsIn(command.env);
  const env = Object.entries(command.env).map(
    ([name, value]) => [name, value && isSecretName(name) ? MASK : redact(value, secrets)] as const,
  );
  return { ...command, args: command.args.map((arg) => redact(arg, secrets)), env: Object.fromEntries(env) };
}
