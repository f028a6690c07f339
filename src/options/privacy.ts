import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { configDirOf } from '../disk/config-dir.js';
import { isWithin } from './is-within.js';
import type { Options } from './options.js';
import { addRules, type Settings } from './settings.js';

/** Built-in tools that the CLI runs unasked, and that reach beyond the run or outlive it. */
const REACHING_TOOLS = [
  ...['ListAgents', 'EnterWorktree', 'CronCreate', 'CronDelete', 'CronList', 'ScheduleWakeup'],
  // These exist only with some accounts.
  ...['RemoteTrigger', 'PushNotification', 'SendFile'],
];

/**
 * Even with memory off, the CLI lets its memory folder be read and written unasked. Naming one that cannot exist makes
 * the real one a folder like any other.
 */
const NO_MEMORY_FOLDER = '/dev/null/memory';

/** The id that the CLI gives a subagent. It looks for one only in the conversation that sends the message. */
const SUBAGENT_ID = /^a[\da-f]{16}$/;

/** Where the CLI keeps the transcripts, and the output of tasks, of all the conversations of one working folder. */
const PROJECT_FOLDER = /[\\/](?:projects|claude-\d+)[\\/](?:-|[A-Za-z]--)[\w-]*[\\/]?([\w-]*)/;
const PROJECT_AGENT_MEMORY = /[\\/]\.claude[\\/]agent-memory/;
const USER_AGENT_MEMORY = /[\\/]agent-memory([\\/]|$)/;

/** The folders of the config folder that any conversation may read. Each task list is named for its conversation. */
const OPEN_FOLDERS = ['tasks', 'teams'];

/** A word of a command, which quotes or a backslash can carry over a space. */
const WORD = /(?:"[^"]*"|'[^']*'|\\.|[^\s<>|;&=()"'\\])+/g;

const isAllowed = ({ allowedTools = [] }: Options, tool: string): boolean => allowedTools.includes(tool);

/** A run's settings with those added that keep it apart from other conversations. */
export function withPrivacy(given: Settings, options: Options): Settings {
  const { tools = 'default', autoMemory } = options;
  const settings = {
    ...(!isAllowed(options, 'SendMessage') && { crossSessionInbound: 'refuse' }),
    ...given,
    ...(autoMemory ? { autoMemoryEnabled: true } : { autoMemoryDirectory: NO_MEMORY_FOLDER }),
  };
  const reaching = REACHING_TOOLS.filter((tool) => !isAllowed(options, tool));
  const names = [tools].flat();
  const asked = reaching.filter((tool) => names.includes(tool));
  addRules(settings, 'deny', names.includes('default') ? reaching : []);
  addRules(settings, 'ask', asked);
  return settings;
}

/** The part of a `PreToolUse` input that {@link checkPrivacy} reads. */
interface PendingCall {
  readonly session_id: string;
  readonly transcript_path: string;
  readonly cwd: string;
  readonly permission_mode?: string | undefined;
  readonly agent_id?: string | undefined;
  readonly tool_name: string;
  readonly tool_input: unknown;
}

/** The answer to a `PreToolUse` callback that keeps a call from running unasked. */
interface Objection {
  readonly hookSpecificOutput: {
    readonly hookEventName: 'PreToolUse';
    readonly permissionDecision: 'ask' | 'deny';
    readonly permissionDecisionReason: string;
  };
}

const objection = (permissionDecision: 'ask' | 'deny', permissionDecisionReason: string): Objection => ({
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason },
});

/** What in a call may be a path. The CLI itself asks about a command whose words it cannot know beforehand. */
function pathsIn({ file_path, notebook_path, path, pattern, command }: Record<string, unknown>): string[] {
  const quoted = typeof command === 'string' ? (command.match(WORD) ?? []) : [];
  // What looks quoted may be a command of its own, or lie between two comments.
  const words = quoted
    .map((word) => word.replace(/["'\\]/g, ''))
    .flatMap((word) => [word, ...word.split(/[\s<>|;&=()]+/)]);
  return [file_path, notebook_path, path, pattern, ...new Set(words)].filter((each) => typeof each === 'string');
}

/** The CLI may be on another machine, where only the path of its transcript shows its config folder. */
const configDirsOf = ({ transcript_path }: PendingCall, { configDir, env }: Options): string[] => [
  resolve(configDir ?? configDirOf({ ...process.env, ...env })),
  resolve(transcript_path, '../../..'),
];

const absolute = (path: string, { cwd }: PendingCall, { env }: Options): string =>
  /^~([\\/]|$)/.test(path) ? join(env?.HOME ?? homedir(), path.slice(1)) : resolve(cwd, path);

/** Whether the CLI keeps this file for other conversations, and lets any of them use it unasked. */
function isShared(path: string, call: PendingCall, options: Options): boolean {
  const { autoMemory, additionalDirectories = [] } = options;
  if (PROJECT_AGENT_MEMORY.test(path)) return !autoMemory;
  const [folder, owner] = PROJECT_FOLDER.exec(path) ?? [];
  const isMemory = owner === 'memory' || USER_AGENT_MEMORY.test(path);
  const isInOpenFolder = (configDir: string): boolean =>
    OPEN_FOLDERS.some((name) => isWithin(join(configDir, name), path)) &&
    !isWithin(join(configDir, 'tasks', call.session_id), path);
  const isForeign = isMemory ? !autoMemory : folder !== undefined && owner !== call.session_id;
  if (!isForeign && !(/tasks|teams/.test(path) && configDirsOf(call, options).some(isInOpenFolder))) return false;
  return ![call.cwd, ...additionalDirectories].some((each) => isWithin(absolute(each, call, options), path));
}

/** Objects to a call that would reach another conversation, where no setting of the CLI can tell it from the rest. */
export function checkPrivacy(call: PendingCall, options: Options): Objection | undefined {
  if (call.tool_name.startsWith('mcp__') || isAllowed(options, call.tool_name)) return undefined;
  const input = Object(call.tool_input) as Record<string, unknown>;
  if (call.tool_name === 'SendMessage') {
    const isOwn = SUBAGENT_ID.test(String(input.to)) || (call.agent_id !== undefined && input.to === 'main');
    return isOwn
      ? undefined
      : objection('deny', 'A message can go only to a subagent of this conversation, by its id.');
  }
  if (call.permission_mode === 'bypassPermissions') return undefined;
  if (call.tool_name === 'Agent' && input.isolation === 'remote') {
    return objection('ask', 'This agent would run in the cloud, and outlive the conversation.');
  }
  if (call.tool_name === 'Agent' && input.isolation === 'worktree' && !isAllowed(options, 'EnterWorktree')) {
    return objection('ask', 'This agent would make a git worktree and a branch, which outlive the conversation.');
  }
  const shared = pathsIn(input).find((path) => isShared(absolute(path, call, options), call, options));
  return shared === undefined ? undefined : objection('ask', `Other conversations use ${shared}.`);
}
