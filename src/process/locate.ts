import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import readCmdShim from 'read-cmd-shim';
import which from 'which';
import { ClaudeError } from '../errors/claude-error.js';
import type { Command } from './spawn.js';

const PACKAGE = '@anthropic-ai/claude-code';

interface Place {
  readonly name: string;
  find(): string | undefined;
}

/** Looks beside this library, never in the working folder, which may be a stranger's repository. */
function inPackage(): string | undefined {
  // A CommonJS bundle has no import.meta.
  const require = createRequire(import.meta.url ?? process.argv[1] ?? process.execPath);
  try {
    const manifest = require.resolve(`${PACKAGE}/package.json`);
    return join(dirname(manifest), (require(manifest) as { bin: { claude: string } }).bin.claude);
  } catch {
    return undefined;
  }
}

const at = (path: string): Place => ({ name: path, find: () => (existsSync(path) ? path : undefined) });

/** PATH without `.`, empty and other relative entries, which all lead into the working folder. */
const pathFolders = (): string[] =>
  (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => folder.replace(/^"(.*)"$/, '$1'))
    .filter((folder) => isAbsolute(folder));

/** Given a bare name, `which` would look in the working folder first on Windows. So it is given whole paths. */
function findOnPath(name: string): string | undefined {
  for (const folder of pathFolders()) {
    const found = which.sync(join(folder, name), { nothrow: true });
    if (found) return found;
  }
  return undefined;
}

const onPath = (name: string): Place => ({ name: `${name} on PATH`, find: () => findOnPath(name) });

function placesFor(file: string): Place[] {
  if (file !== 'claude') return [basename(file) === file ? onPath(file) : at(resolve(file))];
  const names = process.platform === 'win32' ? (['claude.exe', 'claude.cmd'] as const) : (['claude'] as const);
  return [
    { name: `the ${PACKAGE} package`, find: inPackage },
    ...names.map(onPath),
    at(join(homedir(), '.local', 'bin', names[0])),
  ];
}

/** npm's Windows shim would need a shell, so the program behind it is started instead. */
function withFile(command: Command, found: string): Command {
  const file = /\.cmd$/i.test(found)
    ? resolve(dirname(found), readCmdShim.sync(found.replace(/cmd$/i, 'cmd')).replaceAll('\\', '/'))
    : found;
  return /\.[cm]?js$/.test(file)
    ? { ...command, file: process.execPath, args: [file, ...command.args] }
    : { ...command, file };
}

/** The command with the full path of its program, if that is on this machine. */
export function locate(command: Command): Command | undefined {
  for (const place of placesFor(command.file)) {
    const found = place.find();
    if (found) return withFile(command, found);
  }
  return undefined;
}

export function notFound({ file }: Command): ClaudeError {
  const tried = placesFor(file).map(({ name }) => name);
  const advice = /claude/i.test(file)
    ? ` Install it with \`npm install ${PACKAGE}\`, or name it in the binary option or RXCLAUDE_BINARY.`
    : ' Install it, or correct the path.';
  return new ClaudeError(
    'binary_not_found',
    `Cannot find ${basename(file)}. Looked for: ${tried.join(', ')}.${advice}`,
  );
}
