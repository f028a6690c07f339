// How a process is started before its run is known, and which runs it can then serve.
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { configuredServers } from '../disk/configured-servers.js';
import { textAt } from '../disk/text-at.js';
import { environmentOf } from '../process/environment.js';
import type { Command } from '../process/spawn.js';
import { HOST_SERVER } from './define-tool.js';
import { matchersOf } from './hooks.js';
import { serverObjectOf } from './mcp-server.js';
import type { Options } from './options.js';
import type { Settings } from './settings.js';
import { loadsProject, stampOf } from './start-up-files.js';
import { AWAIT_FLAGS, type StreamingLaunch } from './streaming-launch.js';

export const HOST_TOOLS_RULE = `mcp__${HOST_SERVER}`;
const HOST_TOOLS_FLAG = `--allowed-tools=${HOST_TOOLS_RULE}`;
const FORWARD_FLAG = '--forward-subagent-text';

/** A run's options, and the launch that it would have cold. */
export interface Plan {
  readonly options: Options;
  readonly launch: StreamingLaunch;
}

/** What a run needs of a process, in parts that can be compared. */
export interface Needs {
  /** All that is fixed when a process starts, but for its folder and its session id. */
  readonly atStart: string;
  /** All that is fixed by its first `initialize`. A later one can replace the hooks. */
  readonly atInitialize: string;
  readonly cwd: string;
  /** What stands for the files that a process reads at its launch, and never again. */
  readonly launchStamp: string;
  /** What stands for those that it reads once it knows its folder. With none, a spare must wait to be told that. */
  readonly stamp: string | undefined;
  /** Whether a process can start with no `initialize`. Otherwise that request has to bring its settings. */
  readonly canStartBare: boolean;
  /** Whether a process can start in another folder, and be moved to this one. */
  readonly canMove: boolean;
}

/** Whether the start of a process is no part of the run: it takes up no conversation, makes nothing and calls no hook. */
export const canStartAhead = (options: Options): boolean =>
  !(options.resume ?? options.fromPr ?? options.files) &&
  !options.continue &&
  !options.worktree &&
  matchersOf(options.hooks, 'InstructionsLoaded').length === 0;

/** The CLI counts `maxBudgetUsd` for a whole process. */
export const canLeaveProcess = (options: Options): boolean =>
  !!options.sealed && canStartAhead(options) && options.maxBudgetUsd === undefined;

const settingsIn = ({ initialize }: StreamingLaunch): Settings & { env: Settings } =>
  initialize.settings as Settings & { env: Settings };

/** A bare process gets the variables that outrank the user's settings only once it is up. */
const competes = (userSettings: string, launch: StreamingLaunch): boolean =>
  Object.keys(settingsIn(launch).env).some((name) => userSettings.includes(`"${name}"`));

/** Whether the start of a process may read the memory, or run a hook. One that waits to be told its folder puts that off. */
function mustAwaitRun(plan: Plan, userSettings: string): boolean {
  const { sealed, spawn, autoMemory, plugins = [] } = plan.options;
  if (sealed || spawn) return false;
  const settings = userSettings + JSON.stringify(settingsIn(plan.launch));
  return !!autoMemory || plugins.length > 0 || /"(SessionStart|SessionEnd|enabledPlugins)"/.test(settings);
}

function launchStampOf(plan: Plan, userSettings: string, cwd: string): string {
  const { sealed, spawn, mcpConfig = [] } = plan.options;
  if (sealed || spawn) return '';
  return JSON.stringify([
    userSettings,
    configuredServers(environmentOf(plan.launch.command), cwd),
    // One of these can be a pipe, which only the CLI may read.
    mcpConfig.map((path) => statSync(resolve(cwd, path), { throwIfNoEntry: false })?.ctimeMs),
  ]);
}

/** A bare process has its settings on its command line, where the caller's own must never be. */
function canStartBare(plan: Plan, userSettings: string): boolean {
  const { settings, agent, mcpServers = {} } = plan.options;
  return (
    !(settings ?? agent) &&
    // It would describe its tools for all skills, before `initialize` has limited them.
    !plan.launch.initialize.skills &&
    Object.values(mcpServers).every(serverObjectOf) &&
    !loadsProject(plan.options) &&
    !competes(userSettings, plan.launch)
  );
}

/** These name paths, which the CLI resolves against the folder that it starts in. */
const BOUND_TO_FOLDER = [
  ...['additionalDirectories', 'mcpConfig', 'plugins', 'sandbox', 'projectConfigRoot', 'debugFile', 'args'],
  ...['sealed', 'spawn'],
] as const;

const identities = new WeakMap<object, number>();
let identityCount = 0;

function identityOf(value: object | undefined): number | undefined {
  if (value && !identities.has(value)) identities.set(value, ++identityCount);
  return value && identities.get(value);
}

/** Without the session id, and without the backstop of a budget, which the CLI counts, and tells the model of, for a whole process. */
const sharedFlags = ({ options, launch }: Plan): string[] =>
  launch.command.args.filter(
    (arg) =>
      !arg.startsWith('--session-id=') && (options.maxBudgetUsd !== undefined || !arg.startsWith('--max-budget-usd=')),
  );

/** A bare process takes these as requests. */
const isLateFlag = (arg: string): boolean => arg === HOST_TOOLS_FLAG || arg === FORWARD_FLAG;

export function needsOf(plan: Plan): Needs {
  const { options, launch } = plan;
  const { command, initialize } = launch;
  const flags = sharedFlags(plan);
  const userSettings = options.sealed ? '' : textAt(join(launch.configDir, 'settings.json'));
  const isBare = canStartBare(plan, userSettings);
  const cwd = resolve(command.cwd ?? '');
  const tools = options.hostTools?.map((tool) => [tool.name, tool.description, tool.jsonSchema, tool.readOnly]);
  const servers = Object.values(options.mcpServers ?? {}).map((server) => identityOf(serverObjectOf(server)));
  const isFolder = (): boolean => existsSync(cwd) && statSync(cwd).isDirectory();
  return {
    atStart: JSON.stringify([
      { ...command, cwd: undefined, args: flags.filter((arg) => !isLateFlag(arg)), env: environmentOf(command) },
      settingsIn(launch),
      isBare,
      identityOf(options.trace),
      process.cwd(),
      // The model is told the date.
      new Date().toDateString(),
    ]),
    atInitialize: JSON.stringify([initialize, flags.filter(isLateFlag), tools, servers]),
    cwd,
    launchStamp: launchStampOf(plan, userSettings, cwd),
    stamp: mustAwaitRun(plan, userSettings) ? undefined : stampOf(options, cwd, launch.configDir),
    canStartBare: isBare,
    canMove: isBare && !BOUND_TO_FOLDER.some((key) => options[key as keyof Options]) && isFolder(),
  };
}

/** For a process that other runs than this one may use. */
export const aheadCommand = (plan: Plan, sessionId: string, awaitsFolder = false): Command => ({
  ...plan.launch.command,
  args: [...sharedFlags(plan), `--session-id=${sessionId}`, ...(awaitsFolder ? ['--await-claim'] : [])],
});

/** `--await-initialize` would put off most of the CLI's start-up until that request. */
export function bareCommand(plan: Plan, sessionId: string, awaitsFolder: boolean): Command {
  const command = aheadCommand(plan, sessionId, awaitsFolder);
  const flags = command.args.filter((arg) => !isLateFlag(arg) && !AWAIT_FLAGS.includes(arg));
  const settings = JSON.stringify({ ...settingsIn(plan.launch), env: undefined });
  return { ...command, args: [...flags, `--settings=${settings}`] };
}

/** What a bare process must be told in place of the flags that it lacks. */
export function lateFlagsOf({ command }: StreamingLaunch): { allowsHostTools: boolean; forwardSubagentText: boolean } {
  return {
    allowsHostTools: command.args.includes(HOST_TOOLS_FLAG),
    forwardSubagentText: command.args.includes(FORWARD_FLAG),
  };
}
