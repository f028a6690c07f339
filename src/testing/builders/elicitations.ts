import type { ElicitationRequest, ElicitationSettledEvent } from '../../index.js';
import { idOf } from './ids.js';

/** An MCP server asks the user for input. */
export const elicitationRequest = (message: string, fields: Partial<ElicitationRequest> = {}): ElicitationRequest => ({
  type: 'elicitation_request',
  id: idOf('elicitation', message, fields.serverName),
  serverName: 'server',
  message,
  mode: 'form',
  ...fields,
});

/** An elicitation, or the one with this id, is no longer pending. */
export const elicitationSettled = (
  request: ElicitationRequest | string,
  outcome: ElicitationSettledEvent['outcome'] = 'accept',
): ElicitationSettledEvent => ({
  type: 'elicitation_settled',
  id: typeof request === 'string' ? request : request.id,
  outcome,
});
