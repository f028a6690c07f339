export { elicitationRequest, elicitationSettled } from './elicitations.js';
export { background, cost, costs, prompt, resumed, retry, rewound, suspended, unknown } from './library-events.js';
export {
  abandoned,
  streamedText,
  streamedToolUse,
  text,
  textDelta,
  thinking,
  thinkingDelta,
  toolResult,
  toolUse,
} from './messages.js';
export { init, notice, system } from './notices.js';
export { livePermission, permissionRequest, permissionSettled } from './permissions.js';
export { apiFailure, error, failedResult, interruptedResult, result } from './results.js';
export { taskEnded, taskOutput, taskStarted } from './tasks.js';
