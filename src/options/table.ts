import { resolve } from 'node:path';
import { createBackoff } from '../errors/backoff.js';
import { invalidOptions } from '../errors/claude-error.js';
import { gateDefaultMode, gateMode, requireBypassAllowed } from './bypass-gate.js';
import { checkBuiltInTool, checkToolSpelling } from './built-in-tools.js';
import * as is from './checks.js';
import { HOST_SERVER } from './define-tool.js';
import { checkAgent } from './check-agent.js';
import { checkMatchers } from './check-matchers.js';
import { mergeHooks } from './hooks.js';
import { isMcpServer, serverFieldsOf, serverObjectOf } from './mcp-server.js';
import type { Options } from './options.js';
import {
  accumulate,
  commaFlag,
  field,
  flag,
  guard,
  hostSide,
  limit,
  only,
  setVariable,
  strictWhen,
  switchedBy,
  unsealing,
  variable,
  type Row,
  type Scope,
} from './rows.js';
import { checkForbiddingRules } from './rules.js';
import { sandboxOf } from './sandbox.js';
import { outputSchemaOf } from './schema.js';
import { addRules, checkRules, layOver, settingsOf } from './settings.js';
import { parseToolPattern, toolPattern } from './tool-pattern.js';

const RUN: readonly Scope[] = ['query', 'session'];

/** Left to itself, the CLI cuts the description of a tool at about this many characters. */
const UNCUT_DESCRIPTION = 4000;

const words = is.listOf(is.word);
const mode = is.oneOf('default', 'acceptEdits', 'plan', 'dontAsk', 'auto', 'bypassPermissions');
const hookMatchers = is.listOf(is.shape({ hooks: is.listOf(is.callback), matcher: is.optional(is.text) }));
const traceparent = is.check(
  'a W3C traceparent',
  (value) => typeof value === 'string' && /^00-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/.test(value),
);
const isVariable = ([name, value]: [string, unknown]): boolean =>
  /^[^=\0]+$/.test(name) && (value === undefined || (typeof value === 'string' && !value.includes('\0')));

const toolRules = (name: string, behavior: 'allow' | 'deny'): Row<readonly string[]> => ({
  check: is.listOf(is.check('a tool pattern', (rule) => typeof rule === 'string' && !!parseToolPattern(rule))),
  flags: [name],
  apply(rules, launch) {
    if (behavior === 'deny') checkForbiddingRules(rules);
    for (const rule of rules) {
      checkToolSpelling(parseToolPattern(rule).toolName);
      // The flag's parser ends a rule at an inner bracket, and takes what follows for further rules.
      if (/\(.*[()].*\)/.test(rule)) addRules(launch.settings, behavior, [rule]);
      else launch.flags.push(`${name}=${rule}`);
    }
  },
});

const systemPromptField = (name: string, wrap: (text: string) => unknown): Row<string> => ({
  check: is.text,
  // With the snapshot on, a resumed conversation keeps its first prompt.
  apply(text, { initialize }) {
    Object.assign(initialize, { [name]: wrap(text), systemPromptSnapshot: false });
  },
});

const outputSchema = (check: is.Check): Row<unknown> => ({
  check,
  scopes: RUN,
  apply(_, { initialize }, options) {
    initialize.jsonSchema = outputSchemaOf(options).json;
  },
});

/** Every option. One with no row does not compile. They apply in this order, so the general ones come first. */
const TABLE: { readonly [Key in keyof Options]-?: Row<NonNullable<Options[Key]>> } = {
  env: {
    check: is.check('an object of strings', (env) => is.isRecord(env) && Object.entries(env).every(isVariable)),
    apply(env, launch) {
      Object.assign(launch.env, env);
    },
    merge: (outer, nearer) => ({ ...outer, ...nearer }),
  },
  settings: {
    check: is.either(is.object, is.word),
    isGuard: true,
    merge: (outer, nearer) => layOver(settingsOf(outer), settingsOf(nearer)),
    apply(given, launch, options) {
      const settings = settingsOf(given);
      gateDefaultMode('"settings"', settings);
      checkRules(settings);
      Object.assign(launch.settings, settings, settings.sandbox && { sandbox: sandboxOf(options) });
    },
  },

  model: flag('--model', is.word),
  fallbackModel: commaFlag('--fallback-model', is.oneOrMore(is.word)),
  effort: {
    check: is.oneOf('low', 'medium', 'high', 'xhigh', 'max'),
    flags: ['--effort'],
    apply(effort, launch) {
      launch.flags.push(`--effort=${effort}`);
      // It would beat the flag, and only a value of the run's own beats one in the user's settings.
      setVariable(launch, 'CLAUDE_CODE_EFFORT_LEVEL', '');
    },
  },
  thinking: {
    check: is.exactly({
      type: is.oneOf('adaptive', 'enabled', 'disabled'),
      budgetTokens: is.optional(is.integer(1)),
      display: is.optional(is.oneOf('summarized', 'omitted')),
    }),
    flags: ['--thinking', '--max-thinking-tokens', '--thinking-display'],
    apply({ type, budgetTokens, display }, { flags }) {
      flags.push(budgetTokens ? `--max-thinking-tokens=${budgetTokens}` : `--thinking=${type}`);
      if (display) flags.push(`--thinking-display=${display}`);
    },
  },
  taskBudget: {
    check: is.exactly({ total: is.integer(1) }),
    flags: ['--task-budget'],
    apply({ total }, { flags }) {
      flags.push(`--task-budget=${total}`);
    },
  },
  planModeInstructions: field('planModeInstructions', is.word),
  systemPrompt: systemPromptField('systemPrompt', (text) => [text]),
  appendSystemPrompt: systemPromptField('appendSystemPrompt', (text) => text),
  excludeDynamicSections: flag('--exclude-dynamic-system-prompt-sections'),
  maxOutputTokens: guard(limit(variable('CLAUDE_CODE_MAX_OUTPUT_TOKENS', is.integer(1)))),
  extraBody: variable('CLAUDE_CODE_EXTRA_BODY', is.object),
  betas: {
    check: words,
    flags: ['--betas'],
    apply(betas, launch) {
      if (betas.length > 0) setVariable(launch, 'ANTHROPIC_BETAS', betas.join(','));
      // The flag drops every other beta, but only through it does the CLI learn of the larger context window.
      for (const beta of betas) if (beta.startsWith('context-1m')) launch.flags.push(`--betas=${beta}`);
    },
  },
  autoCompact: flag('--autocompact', is.either(is.oneOf('auto'), is.integer(1))),
  expandPrompt: unsealing(hostSide(is.boolean)),
  schema: outputSchema(is.madeWith('a Standard Schema', '~standard')),
  jsonSchema: outputSchema(is.object),

  tools: {
    ...unsealing(commaFlag('--tools', is.either(words, is.oneOf('default')))),
    apply(tools, { flags }) {
      const names = [tools].flat();
      for (const name of names) checkBuiltInTool(name);
      // The CLI would keep only the others.
      if (names.includes('default') && names.length > 1)
        throw invalidOptions('"tools" cannot hold "default" beside other names. List each tool.');
      flags.push(`--tools=${names.join(',')}`);
    },
    stricter(outer, nearer) {
      if (outer === 'default') return nearer;
      return nearer === 'default' ? outer : nearer.filter((name) => outer.includes(name));
    },
  },
  toolAliases: unsealing(field('toolAliases', is.recordOf(is.word))),
  toolConfig: {
    check: is.exactly({
      askUserQuestion: is.optional(is.exactly({ previewFormat: is.optional(is.oneOf('markdown', 'html')) })),
    }),
    apply({ askUserQuestion }, launch) {
      const format = askUserQuestion?.previewFormat;
      if (format) setVariable(launch, 'CLAUDE_CODE_QUESTION_PREVIEW_FORMAT', format);
    },
  },
  allowedTools: toolRules('--allowed-tools', 'allow'),
  disallowedTools: guard({ ...toolRules('--disallowed-tools', 'deny'), merge: accumulate, stricter: accumulate }),
  permissionMode: {
    check: mode,
    flags: ['--permission-mode'],
    apply(value, { flags }) {
      gateMode('"permissionMode"', value);
      flags.push(`--permission-mode=${value}`);
    },
    unseals: (value) => value !== 'dontAsk' && value !== 'default',
  },
  allowDangerouslySkipPermissions: unsealing({
    check: is.boolean,
    apply(isAsked, { flags }) {
      if (!isAsked) return;
      requireBypassAllowed('"allowDangerouslySkipPermissions"');
      flags.push('--allow-dangerously-skip-permissions');
    },
  }),
  askWhenAutoModeCannotCheck: field('askWhenAutoModeCannotCheck', is.boolean),
  onPermission: hostSide(is.either(is.oneOf('deny', 'hold'), is.callback)),
  onElicitation: hostSide(is.callback),
  holdMs: limit(hostSide(is.duration(0))),
  askAlways: guard(
    strictWhen(true, {
      check: is.boolean,
      apply: (isOn, { settings }) => addRules(settings, 'ask', isOn ? ['*'] : []),
    }),
  ),
  hostTools: {
    check: is.listOf(is.madeWith('made by defineTool()', 'toolName')),
    apply(tools, launch, options) {
      if (tools.length === 0) return;
      Object.assign(launch.initialize, serverFieldsOf(options));
      launch.flags.push(`--allowed-tools=mcp__${HOST_SERVER}`);
      const longest = Math.max(...tools.map(({ description }) => String(description).length));
      if (longest > UNCUT_DESCRIPTION) setVariable(launch, 'CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH', `${longest}`);
    },
  },
  maxToolCalls: guard(limit(hostSide(is.integer(0)))),
  hooks: {
    check: is.recordOf(is.optional(hookMatchers)),
    apply: (hooks, _, options) => checkMatchers(hooks, options),
    isGuard: true,
    merge: mergeHooks,
  },
  sealed: guard(strictWhen(true, { check: is.boolean })),
  sandbox: {
    check: is.object,
    isGuard: true,
    merge: layOver,
    apply(_, { settings }, options) {
      settings.sandbox = sandboxOf(options);
    },
  },
  bashTimeoutMs: variable('BASH_DEFAULT_TIMEOUT_MS', is.integer(1)),
  keepDaemons: { check: is.boolean },
  bashMaxTimeoutMs: guard(limit(variable('BASH_MAX_TIMEOUT_MS', is.integer(1)))),
  backgroundTasks: strictWhen(false, switchedBy(false, 'CLAUDE_CODE_DISABLE_BACKGROUND_TASKS')),
  enableFileCheckpointing: switchedBy(true, 'CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING'),

  budget: {
    check: is.oneOrMore(is.madeWith('a Budget from createBudget()', 'admit')),
    isGuard: true,
    merge: accumulate,
  },
  maxBudgetUsd: guard(limit(flag('--max-budget-usd', is.dollars))),
  maxTurns: guard(limit(flag('--max-turns', is.integer(1)))),
  retry: hostSide(is.check('an object of backoff options', (retry) => is.isRecord(retry) && !!createBackoff(retry))),
  apiRetries: variable('CLAUDE_CODE_MAX_RETRIES', is.integer(0)),
  signal: {
    check: is.oneOrMore(is.madeWith('an AbortSignal', 'aborted')),
    isHostSide: true,
    isGuard: true,
    merge: accumulate,
  },
  timeoutMs: guard(limit(hostSide(is.duration(1)))),
  stallMs: guard(limit({ check: is.duration(1) })),
  taskWaitMs: hostSide(is.duration(0)),
  idleMs: only(['client', 'session'], hostSide(is.duration(0))),

  settingSources: unsealing(commaFlag('--setting-sources', is.listOf(is.oneOf('user', 'project', 'local')))),
  projectConfigRoot: unsealing(flag('--project-config-root', is.word)),
  hermetic: strictWhen(true, { check: is.boolean }),
  autoMemory: strictWhen(false, unsealing(switchedBy(false, 'CLAUDE_CODE_DISABLE_AUTO_MEMORY'))),
  safeMode: { ...flag('--safe-mode'), unseals: (isOn) => !isOn },
  restricted: guard(strictWhen(true, flag('--restricted'))),
  mcpServers: unsealing({
    check: is.recordOf(
      is.either(
        is.check('{ command } or { type: "http", "sse" or "ws", url }', isMcpServer),
        is.check('a server of this process', (server) => !!serverObjectOf(server)),
      ),
    ),
    apply(_, { initialize }, options) {
      Object.assign(initialize, serverFieldsOf(options));
    },
  }),
  mcpConfig: unsealing(
    flag(
      '--mcp-config',
      is.listOf(is.check('a path', (path) => is.word.accepts(path) && !/^\s*\{/.test(path as string))),
    ),
  ),
  strictMcpConfig: { ...flag('--strict-mcp-config'), unseals: (isOn) => !isOn },
  agents: unsealing({
    check: is.recordOf(is.shape({ description: is.word, prompt: is.word })),
    apply(agents, { initialize }) {
      for (const [name, agent] of Object.entries(agents)) checkAgent(name, agent);
      initialize.agents = agents;
    },
  }),
  agent: unsealing(flag('--agent', is.word)),
  plugins: unsealing({
    check: is.listOf(
      is.either(
        is.shape({ type: is.oneOf('local'), path: is.word }),
        is.shape({ type: is.oneOf('url'), url: is.word }),
      ),
    ),
    flags: ['--plugin-dir', '--plugin-url'],
    apply(plugins, { flags }) {
      flags.push(...plugins.map((p) => (p.type === 'url' ? `--plugin-url=${p.url}` : `--plugin-dir=${p.path}`)));
    },
  }),
  skills: unsealing({
    check: is.either(words, is.oneOf('all')),
    apply(skills, { initialize, settings }) {
      if (skills !== 'all') initialize.skills = skills;
      addRules(settings, 'allow', skills === 'all' ? ['Skill'] : skills.map((name) => toolPattern('Skill', name)));
    },
  }),
  disableSlashCommands: strictWhen(true, flag('--disable-slash-commands')),
  brief: unsealing(flag('--brief')),
  ide: unsealing(flag('--ide')),
  chrome: unsealing({
    check: is.boolean,
    flags: ['--chrome', '--no-chrome'],
    apply(isOn, { flags }) {
      flags.push(isOn ? '--chrome' : '--no-chrome');
    },
  }),
  files: unsealing(flag('--file', words)),

  includePartialMessages: hostSide(is.boolean),
  includeHookEvents: flag('--include-hook-events'),
  forwardSubagentText: flag('--forward-subagent-text'),
  promptSuggestions: field('promptSuggestions', is.boolean),
  agentProgressSummaries: field('agentProgressSummaries', is.boolean),
  replayUserMessages: flag('--replay-user-messages'),

  id: only(['session'], { check: is.uuid }),
  sessionId: only(['query'], flag('--session-id', is.uuid)),
  title: only(RUN, field('title', is.word)),
  resume: only(RUN, unsealing(flag('--resume', is.word))),
  continue: only(['query'], unsealing(flag('--continue'))),
  fromPr: only(['query'], unsealing(flag('--from-pr', is.word))),
  forkSession: only(RUN, flag('--fork-session')),
  resumeSessionAt: only(RUN, flag('--resume-session-at', is.uuid)),
  resumeDropsTurn: only(RUN, {
    check: is.uuid,
    flags: ['--resume-drops-turn'],
    apply(id, { flags }, { resumeSessionAt }) {
      // A conversation's later processes drop nothing.
      if (resumeSessionAt) flags.push(`--resume-drops-turn=${id}`);
    },
  }),
  persistSession: unsealing({
    check: is.boolean,
    flags: ['--no-session-persistence'],
    apply(isKept, { flags }) {
      if (!isKept) flags.push('--no-session-persistence');
    },
  }),

  sessionStore: { check: is.shape({ append: is.callback, load: is.callback }) },
  name: only(['client', 'copy'], hostSide(is.word)),

  binary: { check: is.word },
  cwd: unsealing({ check: is.word }),
  additionalDirectories: unsealing(flag('--add-dir', words)),
  worktree: unsealing(flag('--worktree', is.either(is.boolean, is.word))),
  tmux: flag('--tmux'),
  inheritEnv: unsealing({ check: is.either(is.boolean, words) }),
  configDir: {
    check: is.word,
    apply(folder, { env }) {
      env.CLAUDE_CONFIG_DIR = resolve(folder);
    },
  },
  telemetry: switchedBy(false, 'DISABLE_TELEMETRY'),
  nonessentialTraffic: switchedBy(false, 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC'),
  autoUpdate: switchedBy(false, 'DISABLE_AUTOUPDATER'),
  debug: flag('--debug', is.either(is.boolean, is.word)),
  debugFile: flag('--debug-file', is.word),
  stderr: hostSide(is.callback),
  trace: { check: is.callback },
  traceparent: hostSide(is.either(traceparent, is.callback)),
  tracer: hostSide(is.callback),
  args: unsealing({
    check: words,
    apply(args, { flags }) {
      flags.push(...args);
    },
  }),

  spawn: only(['client'], { check: is.callback }),
  maxProcesses: only(['client'], { check: is.either(is.integer(1), is.oneOf(Infinity)) }),
  warm: only(['client'], { check: is.integer(0) }),
  testedVersions: only(['client'], { check: is.shape({ min: is.word, max: is.word }) }),
};

/** The table, for code that walks it. */
export const ROWS: ReadonlyMap<string, Row<unknown>> = new Map(Object.entries<Row<unknown>>(TABLE));
