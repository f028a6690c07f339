// The CLI starts each Bash command in a session of its own, and passes it none of our descriptors. So it is given a
// file to run before each command, which opens that same file. Whatever the command starts inherits the descriptor,
// through `&`, `nohup` and `setsid`, and can be found by it once the CLI is gone.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { quote } from 'shlex';

/** Out of the way of the descriptors that scripts use. zsh can name only one digit. */
const BASH_FD = 217;
const ZSH_FD = 7;

/** Writes the file for `CLAUDE_ENV_FILE`, and gives its path. It goes on to run the file that the user had there. */
export function createMarker(usersFile: string | undefined): string {
  const path = resolve(tmpdir(), `rxclaude-${randomUUID()}.sh`);
  const marker = quote(path);
  const users = quote(usersFile ?? '');
  const script = `
if [ ! -r ${marker} ]; then :; elif [ -n "\${ZSH_VERSION-}" ]; then exec ${ZSH_FD}<${marker}; else exec ${BASH_FD}<${marker}; fi
if [ -r ${users} ]; then . ${users}; fi
`;
  writeFileSync(path, script, { flag: 'wx', mode: 0o400 });
  return path;
}

/**
 * Defines `end_daemons`, which ends the holders of the file `$marker`, their descendants and the rest of their
 * sessions. A session is only ever inherited, so all of those descend from the CLI. It is shell, since it must also
 * run when the host is dead.
 */
export const END_DAEMONS = `
if [ -r /proc/self/stat ]; then
  holders() {
    # A /proc that belongs to another PID namespace numbers other processes.
    [ /proc/$$ -ef /proc/self ] || return
    for dir in /proc/[0-9]*; do
      if [ $dir/fd/${BASH_FD} -ef "$marker" ] || [ $dir/fd/${ZSH_FD} -ef "$marker" ]; then found="$found\${dir#/proc/} "; fi
    done
  }
  # Prints the pid, parent and session of each live process that is no older than this one.
  processes() {
    read -r line </proc/$$/stat
    set -- \${line##*) }
    since=\${20}
    for file in /proc/[0-9]*/stat; do
      read -r line <$file || continue
      set -- \${line##*) }
      if [ "$1" != Z ] && [ "\${20}" -ge "$since" ]; then echo "\${line%% *}:$2:$4"; fi
    done
  }
else
  # macOS shows no sessions, so the process group stands in.
  holders() { for pid in $(lsof -t -a -d ${BASH_FD},${ZSH_FD} -- "$marker"); do found="$found$pid "; done; }
  processes() { ps -A -o pid= -o ppid= -o pgid= | while read -r pid parent group; do echo "$pid:$parent:$group"; done; }
fi

has() { case "$1" in *" $2 "*) return 0; esac; return 1; }

# Sets $daemons to those that are alive now. $sessions is kept between calls, since a holder may be the first to go.
find_daemons() {
  found=' ' daemons=' ' before=
  holders
  [ "$found$sessions" != '  ' ] || return
  table=$(processes)
  while [ "$daemons" != "$before" ]; do
    before=$daemons
    for row in $table; do
      pid=\${row%%:*} session=\${row##*:} parent=\${row#*:}
      has "$daemons" $pid && continue
      has "$found" $pid || has "$sessions" $session || has "$daemons" \${parent%:*} || continue
      daemons="$daemons$pid "
      has "$sessions" $session || sessions="$sessions$session "
    done
  done
  [ "$daemons" != ' ' ]
}

# SIGTERM, a third of a second to obey it, and then SIGKILL. Signal 0 only waits.
end_daemons() {
  sessions=' '
  for step in TERM:0.01 0:0.02 0:0.1 0:0.2 KILL:0.01 KILL:0.02 KILL:0.1 KILL:0.5; do
    find_daemons || return
    kill -\${step%:*} $daemons
    sleep \${step#*:}
  done
}
`;
