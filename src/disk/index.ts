export type { AgentDraft, AgentWriteOptions, AgentWriter } from './agent-writer.js';
export { agents, type AgentFile } from './agents.js';
export { commands, type CommandFile } from './commands.js';
export { projectSlug } from './folders.js';
export { history, type HistoryEntry } from './history.js';
export { jobs, type Job, type JobDetails, type JobStep } from './jobs.js';
export { liveSessions, type LiveSession } from './live-sessions.js';
export type { MarkdownFile } from './markdown.js';
export { memory, type Memory } from './memory.js';
export { plans, type Plan } from './plans.js';
export { projects, type Project } from './projects.js';
export type { DiskOptions, FileInfo, ProjectOptions, Reader, Skipped, SkipOptions } from './reader.js';
export type { Scope, ScopeOptions } from './scopes.js';
export type { SessionEditOptions } from './session-edits.js';
export type { SessionExtras, SubagentRun } from './session-extras.js';
export type { SessionListOptions } from './session-list.js';
export type { SessionKey, SessionStore, SessionStoreEntry } from './session-store.js';
export type { SessionInfo, SessionSummary, SessionTotals } from './session-summary.js';
export { sessions, type Sessions } from './sessions.js';
export type { SettingsValues } from './settings-file.js';
export {
  settings,
  type SettingsLayer,
  type SettingsOptions,
  type SettingsReader,
  type SettingsSource,
} from './settings.js';
export { skills, type Skill } from './skills.js';
export { tasks, type Task, type TaskList } from './tasks.js';
export { readTranscript, type StoredTranscript, type TranscriptOptions } from './transcript.js';
export { worktrees, type Worktree, type WorktreeOptions } from './worktrees.js';
