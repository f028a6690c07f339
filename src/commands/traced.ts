import { defer } from 'rxjs';
import type { Options } from '../options/options.js';
import { locate } from '../process/locate.js';
import { maskCommand } from '../process/mask-command.js';
import type { Command, Spawn } from '../process/spawn.js';

/** A command as it is shown: with its program's full path where that is known, and no secrets. It never throws. */
export function preview(command: Command, options: Options): Command {
  try {
    return maskCommand((options.spawn ? undefined : locate(command)) ?? command);
  } catch {
    // An unreadable shim is for the start to report.
    return maskCommand(command);
  }
}

/** A source that shows each command to `options.trace` before it starts. */
export function traced(spawn: Spawn, options: Options): Spawn {
  const { trace } = options;
  if (!trace) return spawn;
  return (command, ...streams) =>
    defer(() => {
      trace(preview(command, options));
      return spawn(command, ...streams);
    });
}
