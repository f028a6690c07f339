import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { deny, isQuestion, type PermissionDecision, type PermissionRequest } from '../index.js';

/** A rule or mode that only spares the caller approvals that it could give one by one, and that ends with the run. */
const harmlessUpdate = z.union([
  z.looseObject({ type: z.literal('addRules'), destination: z.literal('session') }),
  z.looseObject({
    type: z.literal('setMode'),
    mode: z.enum(['default', 'acceptEdits', 'plan']),
    destination: z.literal('session'),
  }),
]);

/** The caller's decision, or a denial where it would reach past the worker's own guards. */
export function acceptDecision(
  request: PermissionRequest,
  decision: PermissionDecision | undefined,
  allowUpdatedInput: boolean,
): PermissionDecision {
  if (decision?.behavior !== 'allow') return decision ?? deny();
  if (!z.array(harmlessUpdate).optional().safeParse(decision.updatedPermissions).success) {
    return deny('A worker takes only rules and modes for this session in "updatedPermissions", and never a bypass.');
  }
  // The client holds a changed input to the deny rules, but no hook of the worker sees it.
  const isChanged = !isDeepStrictEqual(decision.updatedInput ?? request.input, request.input);
  if (isChanged && !allowUpdatedInput && !isQuestion(request)) {
    return deny('The approval changed the call\'s input, which needs "allowUpdatedInput" on the worker.');
  }
  return decision;
}
