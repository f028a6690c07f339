import { catchError, map, of, type Observable } from 'rxjs';
import { messageOf } from '../errors/claude-error.js';
import type { Channel } from './channel.js';

/** The other tools whose deny rules the CLI also applies to a tool's input. */
const ALSO_RULED_BY: Readonly<Record<string, readonly string[]>> = {
  Bash: ['Read', 'Edit'],
  PowerShell: ['Read', 'Edit'],
  Monitor: ['Bash', 'Read', 'Edit'],
  Edit: ['Read'],
  Write: ['Read', 'Edit'],
  NotebookEdit: ['Read', 'Edit'],
  Glob: ['Read'],
  Grep: ['Read'],
  Agent: ['Task'],
};

/**
 * The CLI runs the `updatedInput` of an approval without asking its deny rules again. This emits why the input of a
 * tool may therefore not be changed, or nothing.
 */
export function refusalOfChange$(channel: Pick<Channel, 'request'>, toolName: string): Observable<string | undefined> {
  const prefixes = [toolName, ...(ALSO_RULED_BY[toolName] ?? [])].map((name) => `${name}(`);
  return channel.request('list_permission_rules').pipe(
    map(({ state }) => {
      const denied = state?.rules?.find(
        ({ behavior, rule }) => behavior === 'deny' && prefixes.some((prefix) => rule.startsWith(prefix)),
      );
      return denied && `the deny rule ${denied.rule} would not be checked against it`;
    }),
    catchError((error: unknown) => of(`the deny rules cannot be listed (${messageOf(error)})`)),
    map((why) => why && `The approval changed this call's input, and ${why}. Change it in a PreToolUse hook instead.`),
  );
}
