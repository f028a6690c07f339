import { concat, defer, filter, from, map, ReplaySubject, switchMap, tap, zip } from 'rxjs';
import { configDirOf } from '../disk/config-dir.js';
import { environmentOf } from '../process/environment.js';
import type { Command, ProcessEvent, Spawn } from '../process/spawn.js';

const RESUME_ID = /^--resume=([\da-f-]{36})$/i;
const NEXT = 'rxclaude: next file';

/**
 * Takes files from stdin, each after a line with its size and name, and on an empty line starts the CLI. It asks for each,
 * since `head` may read past its count. A file that is there already, and may be in use, stays if it has all that came.
 */
const RECEIVE = `
(
  set -e
  umask 077
  while echo '${NEXT}' && read -r size name && [ -n "$name" ]; do
    file=\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects/$name
    mkdir -p "\${file%/*}"
    head -c "$size" > "$file.$$"
    if head -c "$size" "$file" 2> /dev/null | cmp -s - "$file.$$"; then rm "$file.$$"; else mv "$file.$$" "$file"; fi
  done
)
[ $? = 0 ] && exec "$@" "--resume=\${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects/$0"
`;

const isNext = (event: ProcessEvent): boolean => event.type === 'line' && event.line === NEXT;

async function filesFor(command: Command, id: string): Promise<{ name: string; text: string }[]> {
  const { restoredFiles } = await import('./mirror.js');
  return restoredFiles(configDirOf(environmentOf(command)), command.cwd, id);
}

/**
 * A user's `spawn` may start the CLI where the host's files cannot be seen, as in a container. So a conversation that
 * comes from a store is carried in on stdin, ahead of the protocol, to whatever config folder the CLI has there.
 */
export const withTranscript =
  (spawn: Spawn): Spawn =>
  (command, stdin$, control$) => {
    const [resume, id] = command.args.map((arg) => RESUME_ID.exec(arg)).find(Boolean) ?? [];
    if (!id || !command.args.includes('--session-mirror')) return spawn(command, stdin$, control$);
    return defer(() => filesFor(command, id)).pipe(
      switchMap((files) => {
        if (!files[0]) return spawn(command, stdin$, control$);
        const asked$ = new ReplaySubject<void>(1);
        const parts = [...files.map(({ name, text }) => `${Buffer.byteLength(text)} ${name}\n${text}`), '\n'];
        const part$ = zip(from(parts), asked$).pipe(map(([part]) => part));
        const args = ['-c', RECEIVE, files[0].name, command.file, ...command.args.filter((arg) => arg !== resume)];
        return spawn({ ...command, file: 'sh', args }, concat(part$, stdin$), control$).pipe(
          tap((event) => isNext(event) && asked$.next()),
          filter((event) => !isNext(event)),
        );
      }),
    );
  };
