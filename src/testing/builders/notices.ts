import type { InitEvent, NoticeEvent, SystemEvent } from '../../index.js';
import { CLI_VERSION, MODEL, SESSION_ID } from './ids.js';

/** Any `system` frame, from its subtype and its fields. */
export const system = <Subtype extends SystemEvent['subtype']>(
  subtype: Subtype,
  fields: Omit<SystemEvent & { subtype: Subtype }, 'type' | 'subtype'>,
): SystemEvent & { subtype: Subtype } =>
  ({ type: 'system', subtype, session_id: SESSION_ID, ...fields }) as SystemEvent & { subtype: Subtype };

/** Any of the CLI's smaller frames, such as `rate_limit_event`, from its type and its fields. */
export const notice = <Type extends NoticeEvent['type']>(
  type: Type,
  fields: Omit<NoticeEvent & { type: Type }, 'type'>,
): NoticeEvent & { type: Type } => ({ type, session_id: SESSION_ID, ...fields }) as NoticeEvent & { type: Type };

/** The CLI's set-up, with which it opens every turn. */
export const init = (fields: Partial<InitEvent> = {}): InitEvent =>
  system('init', {
    cwd: '/project',
    model: MODEL,
    tools: [],
    mcp_servers: [],
    permissionMode: 'default',
    claude_code_version: CLI_VERSION,
    ...fields,
  });
