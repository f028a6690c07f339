import { definedOnly } from '../events/defined-only.js';
import type { Command } from '../process/spawn.js';
import type { Options } from './options.js';
import type { Launch } from './rows.js';

/** What a host that itself runs under Claude Code inherits. `CLAUDE_CODE_SIMPLE` would switch the go-ahead off. */
const PARENT_MARKS = [
  ...['CLAUDECODE', 'CLAUDE_PID', 'CLAUDE_EFFORT', 'AI_AGENT', 'CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_ENTRYPOINT'],
  ...['CLAUDE_CODE_CHILD_SESSION', 'CLAUDE_CODE_CHILD_NOTES_DIR', 'CLAUDE_CODE_SESSION_ID', 'CLAUDE_CODE_EXECPATH'],
  ...['CLAUDE_CODE_SESSION_ATTENDED', 'CLAUDE_CODE_MESSAGING_SOCKET', 'CLAUDE_CODE_MESSAGING_TOKEN'],
];

/** Enough to start and to find the subscription's sign-in, and no API key. */
const SEALED_ENV = [
  ...['PATH', 'HOME', 'TMPDIR', 'CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CONFIG_DIR'],
  // What it takes to connect from inside a company network. The names match in either case.
  ...['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY', 'NO_PROXY', 'NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR'],
  ...[
    'CLAUDE_CODE_CERT_STORE',
    'CLAUDE_CODE_CLIENT_CERT',
    'CLAUDE_CODE_CLIENT_KEY',
    'CLAUDE_CODE_CLIENT_KEY_PASSPHRASE',
  ],
  // macOS finds the keychain entry by the user's name, and Windows starts little without the rest.
  ...['USER', 'USERPROFILE', 'SYSTEMROOT', 'TEMP'],
];

/** The command that runs the CLI with these arguments and variables, where and how the options say. */
export function toCommand(options: Options, args: readonly string[], variables: Launch['env']): Command {
  const removed = Object.keys(variables).filter((name) => variables[name] === undefined);
  const unsetEnv = [...new Set([...PARENT_MARKS, ...removed])];
  const env = Object.entries(variables).filter((entry): entry is [string, string] => !unsetEnv.includes(entry[0]));
  return {
    file: options.binary ?? (process.env.RXCLAUDE_BINARY || 'claude'),
    args,
    ...definedOnly({ cwd: options.cwd, scratchCwd: options.sealed || undefined }),
    env: Object.fromEntries(env),
    inheritEnv: options.inheritEnv ?? (options.sealed ? SEALED_ENV : true),
    unsetEnv,
  };
}
