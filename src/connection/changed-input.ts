import { catchError, map, of, switchMap, type Observable } from 'rxjs';
import { messageOf } from '../errors/claude-error.js';
import type { Request } from './control-requests.js';
import type { UserHooks } from './user-hooks.js';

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
function ruleAgainst$(request: Request, toolName: string): Observable<string | undefined> {
  const prefixes = [toolName, ...(ALSO_RULED_BY[toolName] ?? [])].map((name) => `${name}(`);
  return request('list_permission_rules').pipe(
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

/** A call whose approval has changed its input. */
export interface ChangedCall {
  readonly toolName: string;
  readonly toolUseId: string;
  readonly input: Record<string, unknown>;
}

/** Nor does the CLI ask the `PreToolUse` hooks again. This emits why the call may not run, or nothing. */
export const refusalOfChange$ = (
  request: Request,
  hooks: UserHooks,
  call: ChangedCall,
): Observable<string | undefined> =>
  ruleAgainst$(request, call.toolName).pipe(
    switchMap((refusal) =>
      refusal
        ? of(refusal)
        : hooks
            .objection$(call.toolUseId, call.input)
            .pipe(map((why) => why && `A hook refused the input that the approval gave: ${why}`)),
    ),
  );
