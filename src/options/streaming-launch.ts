import { accessSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { priceCeiling, worstCaseUsd } from '../budget/worst-case.js';
import { configDirOf } from '../disk/config-dir.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { environmentOf } from '../process/environment.js';
import { maskCommand } from '../process/mask-command.js';
import type { Command } from '../process/spawn.js';
import { isTranscriptPath, uuid } from './checks.js';
import { compile, hasTranscript } from './compile.js';
import type { Options } from './options.js';
import { withPrivacy } from './privacy.js';
import { toCommand } from './to-command.js';

/** With these, the CLI takes its settings and its MCP servers from stdin. */
export const AWAIT_FLAGS = ['--await-initialize', '--initialize-fields=settings'];

const TRANSPORT = [
  ...['--print', '--input-format=stream-json', '--output-format=stream-json', '--verbose'],
  // Live cost and the stall timer need partial messages, so the host drops them when they are not wanted.
  '--include-partial-messages',
  '--permission-prompt-tool=stdio',
  ...AWAIT_FLAGS,
];

const MANAGED_ENV = { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1', CLAUDE_CODE_STARTUP_FAILURE_RESULTS: '1' };

const DEFAULT_ENV = {
  // About 16 seconds of retries, where the CLI's own 10 take three minutes.
  CLAUDE_CODE_MAX_RETRIES: '5',
  // Left to itself, the CLI sends the first request without the tools of a server that is slow to start.
  CLAUDE_CODE_MCP_STARTUP_WAIT_MS: '30000',
};

/** How long the CLI has to exit once its stdin is closed. */
const GRACE_MS = 2000;

/** The least that the CLI's own cap leaves for the request that crosses a budget, and the context that it allows for. */
const LAST_REQUEST = { usd: 5, inputTokens: 200_000 };

/** The CLI's own cap throws a paid answer away, so it stands well above the budgets, for when the go-ahead fails. */
function backstopUsd({
  budget = [],
  maxBudgetUsd = Infinity,
  model = '',
  maxOutputTokens,
}: Options): number | undefined {
  const remainingUsd = Math.min(...[budget].flat().map((each) => each.remainingUsd));
  const size = { inputTokens: LAST_REQUEST.inputTokens, outputTokens: maxOutputTokens };
  const lastRequestUsd = Math.max(worstCaseUsd(priceCeiling(model), size), LAST_REQUEST.usd);
  const usd = Math.min(maxBudgetUsd, Math.ceil(remainingUsd * 2 + lastRequestUsd));
  return usd === Infinity ? undefined : usd;
}

/** Only among a subagent's text does the CLI show that it continues a reply, which a budget must judge. */
export const forwardsForBudget = ({ budget = [], forwardSubagentText, sealed }: Options): boolean =>
  [budget].flat().length > 0 && !forwardSubagentText && !sealed;

/** With a file in this folder's place the CLI answers, keeps nothing, and later finds no such conversation. */
function checkProjectsFolder(configDir: string): void {
  const folder = join(configDir, 'projects');
  try {
    accessSync(folder + sep);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOTDIR') return;
    throw new ClaudeError('storage', `Claude Code cannot keep the conversation, since ${folder} is not a folder.`);
  }
}

/** Only the CLI sees a subagent's stream. Its limits stand just above the host's, which is first for the main agent. */
function stallLimits({ stallMs = Infinity }: Options): Record<string, string> {
  if (stallMs === Infinity) return {};
  const above = (leastMs: number): string => String(Math.ceil(Math.max(stallMs, leastMs)) + 2000);
  return { CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: above(11_000), API_TIMEOUT_MS: above(5000) };
}

/** How to start a connection. */
export interface StreamingLaunch {
  readonly command: Command;
  /** Where the CLI keeps its files, if it runs on this machine. */
  readonly configDir: string;
  /** The fields of its `initialize` request. */
  readonly initialize: Record<string, unknown>;
  /** The variables that hold secrets, which loaded settings could therefore replace. */
  readonly unpinned: Readonly<Record<string, string>>;
}

export function streamingLaunch(options: Options): StreamingLaunch {
  if (options.tmux) throw invalidOptions('"tmux" needs a terminal. Use interactive().');
  // The CLI also takes a title, but a conversation must be locked by its id before the CLI reads it.
  if (options.resume && !uuid.accepts(options.resume) && !isTranscriptPath(options.resume))
    throw invalidOptions('"resume" must be a session id or the path of a transcript. sessions.list() has the ids.');
  const { flags, env, settings, initialize } = compile({
    ...options,
    autoMemory: options.autoMemory ?? false,
    maxBudgetUsd: backstopUsd(options),
    ...(forwardsForBudget(options) && { forwardSubagentText: true }),
  });
  const mirror = options.sessionStore && hasTranscript(options) ? ['--session-mirror'] : [];
  const variables = { ...DEFAULT_ENV, ...stallLimits(options), ...env, ...MANAGED_ENV };
  const command = {
    ...toCommand(options, [...TRANSPORT, ...flags, ...mirror], variables),
    graceMs: GRACE_MS,
    endDaemons: !options.keepDaemons,
  };
  const configDir = resolve(command.cwd ?? '', configDirOf(environmentOf(command)));
  if (hasTranscript(options) && !options.spawn) checkProjectsFolder(configDir);

  // The user's settings outrank the environment, and only the run's own settings outrank those. But the CLI puts
  // them on the command line of any other CLI that it starts, so they must hold no secret.
  const given = (settings.env ?? {}) as Record<string, unknown>;
  const shown = maskCommand(command).env;
  // The process layer puts a file of its own in front of the caller's, and a `spawn` may give the CLI another folder.
  const setLater = ['CLAUDE_ENV_FILE', ...(options.spawn ? ['CLAUDE_CONFIG_DIR'] : [])];
  const pinnable = Object.entries(command.env).filter(([name]) => !(name in given) && !setLater.includes(name));
  const where = (isPlain: boolean): Record<string, string> =>
    Object.fromEntries(pinnable.filter(([name, value]) => (shown[name] === value) === isPlain));
  const pinned = { ...where(true), ...given, ...MANAGED_ENV, CLAUDE_CODE_SIMPLE: '0' };
  return {
    command,
    configDir,
    // With that affordance an interrupt spares background subagents, so that a retry can. A stop ends each by its id.
    initialize: {
      ...initialize,
      perTaskStopAffordance: true,
      settings: { ...withPrivacy(settings, options), env: pinned },
    },
    unpinned: where(false),
  };
}
