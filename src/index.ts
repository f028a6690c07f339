export type { Claude, QuerySource } from './client/claude.js';
export { createClaude } from './client/create-claude.js';
export * from './commands/index.js';
export type { SessionKey, SessionStore, SessionStoreEntry } from './disk/session-store.js';
export * from './operators/index.js';
export { defineTool, type HostTool, type ToolContext, type ToolDefinition } from './options/define-tool.js';
export type {
  BaseHookInput,
  HookCallback,
  HookEvent,
  HookFields,
  HookInput,
  HookMatcher,
  HookModelSwitch,
  HookOutput,
  Hooks,
  HookToolCall,
  StopFailureKind,
} from './options/hooks.js';
export type {
  McpRemoteServer,
  McpSdkServer,
  McpServer,
  McpServerObject,
  McpServers,
  McpStdioServer,
} from './options/mcp-server.js';
export type {
  AgentDefinition,
  ClientOptions,
  Effort,
  QueryOptions,
  SessionOptions,
  SharedOptions,
} from './options/options.js';
export type { JsonSchema } from './options/schema.js';
export { mcpToolPattern, parseToolPattern, toolPattern, type ToolPattern } from './options/tool-pattern.js';
export type { RunTrace, TracedRun, Tracer } from './options/tracer.js';
export type { Captured } from './process/capture.js';
export { localSpawn } from './process/local-spawn.js';
export type {
  Command,
  ExitEvent,
  LineEvent,
  ProcessControl,
  ProcessEvent,
  Spawn,
  StderrEvent,
} from './process/spawn.js';
export type { SessionControls } from './client/controls.js';
export type { ContextUsage, McpServerStatus, Rewind } from './connection/control-requests.js';
export type { Session, SubmitOptions } from './client/session.js';
