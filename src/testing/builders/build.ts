export { cost, costs, prompt, retry, unknown } from './library-events.js';
export { abandoned, streamedText, text, textDelta, thinking, thinkingDelta, toolResult, toolUse } from './messages.js';
export { init, notice, system } from './notices.js';
export { livePermission, permissionRequest, permissionSettled } from './permissions.js';
export { apiFailure, error, failedResult, interruptedResult, result } from './results.js';
