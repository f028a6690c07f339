// The CLI's requests for a person, as events.
import { definedOnly } from '../events/defined-only.js';
import type { ElicitationRequest } from '../events/elicitation.js';
import type { PermissionRequest } from '../events/permissions.js';
import type { CliRequest } from '../events/schemas/control.js';

export const toPermissionRequest = (id: string, request: CliRequest<'can_use_tool'>): PermissionRequest => ({
  type: 'permission_request',
  id,
  toolName: request.tool_name,
  input: request.input,
  toolUseId: request.tool_use_id,
  ...definedOnly({
    suggestions: request.permission_suggestions,
    blockedPath: request.blocked_path,
    reason: request.decision_reason,
    title: request.title,
    displayName: request.display_name,
    description: request.description,
    agentId: request.agent_id,
    suppressAlwaysAllowRule: request.suppress_always_allow_rule,
    requiresUserInteraction: request.requires_user_interaction,
  }),
});

export const toElicitationRequest = (id: string, request: CliRequest<'elicitation'>): ElicitationRequest => ({
  type: 'elicitation_request',
  id,
  serverName: request.mcp_server_name,
  message: request.message,
  mode: request.mode === 'url' ? 'url' : 'form',
  ...definedOnly({ requestedSchema: request.requested_schema, url: request.url }),
});
