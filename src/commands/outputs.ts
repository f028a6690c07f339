import * as z from 'zod';
import { open } from '../events/schemas/open.js';
import { jsonOf, stdoutOf, type Ended } from './run.js';

const authStatus = z.object({
  loggedIn: z.boolean(),
  authMethod: open<'none' | 'api_key' | 'oauth_token' | 'claude.ai'>(),
  apiProvider: z.string(),
  configDirectory: z.string().optional(),
  projectsDirectory: z.string().optional(),
  apiKeySource: z.string().nullish(),
  email: z.string().nullish(),
  subscriptionType: z.string().nullish(),
});

const runningAgent = z.object({
  /** Absent once a background session has ended. */
  pid: z.number().optional(),
  cwd: z.string(),
  kind: z.string(),
  /** Milliseconds since 1970. */
  startedAt: z.number(),
  sessionId: z.string().optional(),
  name: z.string().optional(),
  status: z.string().optional(),
  /** A background session's short id. */
  id: z.string().optional(),
  state: z.string().optional(),
});

const rules = z.array(z.string());
const autoModeRules = z.object({ allow: rules, soft_deny: rules, hard_deny: rules, environment: rules });

const mcpEntry = z.object({
  name: z.string(),
  type: z.string(),
  displayUrl: z.string().optional(),
  state: open<'connected' | 'failed' | 'pending-approval' | 'not-checked'>(),
});

const marketplace = z.object({
  name: z.string(),
  source: z.string(),
  path: z.string().optional(),
  installLocation: z.string().optional(),
});

const installedPlugin = z.object({
  id: z.string(),
  version: z.string(),
  scope: z.string(),
  enabled: z.boolean(),
  installPath: z.string().optional(),
});

const availablePlugin = z.object({ pluginId: z.string(), name: z.string(), description: z.string().optional() });
const pluginCatalog = z.object({ installed: z.array(installedPlugin), available: z.array(availablePlugin) });
const pluginConfig = z.object({ pluginId: z.string(), saved: z.array(z.string()), unconfigured: z.array(z.string()) });

const findings = z.array(z.object({ path: z.string(), message: z.string(), code: z.string().nullish() }));
const pluginValidation = z.object({
  success: z.boolean(),
  strict: z.boolean(),
  target: z.string(),
  manifest: z.object({ file: z.string(), type: z.string(), errors: findings, warnings: findings }).nullable(),
});

const pluginChange = z.object({
  command: z.string(),
  outcome: open<'ok'>(),
  message: z.string(),
  pluginId: z.string().optional(),
  marketplace: z.string().optional(),
  scope: z.string().optional(),
  updateOutcome: z.string().optional(),
  oldVersion: z.string().optional(),
  newVersion: z.string().optional(),
});

/** How the CLI is signed in. It does not say whether a key is valid. */
export interface AuthStatus extends z.infer<typeof authStatus> {}
/** A session that is running, or ran in the background. */
export interface RunningAgent extends z.infer<typeof runningAgent> {}
/** The rules by which the `auto` permission mode judges a call. */
export interface AutoModeRules extends z.infer<typeof autoModeRules> {}
/** A configured MCP server, and whether it answers. */
export interface McpEntry extends z.infer<typeof mcpEntry> {}
/** A source of plugins. */
export interface Marketplace extends z.infer<typeof marketplace> {}
/** A plugin that is installed or built in. */
export interface InstalledPlugin extends z.infer<typeof installedPlugin> {}
/** The installed plugins, and the others that the marketplaces offer. */
export interface PluginCatalog extends z.infer<typeof pluginCatalog> {}
/** Which of a plugin's options were saved, and which still have no value. */
export interface PluginConfig extends z.infer<typeof pluginConfig> {}
/** What is wrong with the manifest of a plugin or marketplace. */
export interface PluginValidation extends z.infer<typeof pluginValidation> {}
/** A change to a plugin or marketplace that succeeded. */
export interface PluginChange extends z.infer<typeof pluginChange> {}

/** How to read each kind of output. */
export const OUTPUTS = {
  text: stdoutOf,
  exitCode: ({ exitCode }: Ended): number => exitCode,
  authStatus: (ended: Ended): AuthStatus => jsonOf(ended, authStatus),
  agents: (ended: Ended): RunningAgent[] => jsonOf(ended, z.array(runningAgent)),
  autoModeRules: (ended: Ended): AutoModeRules => jsonOf(ended, autoModeRules),
  marketplaces: (ended: Ended): Marketplace[] => jsonOf(ended, z.array(marketplace)),
  plugins: (ended: Ended): InstalledPlugin[] => jsonOf(ended, z.array(installedPlugin)),
  pluginCatalog: (ended: Ended): PluginCatalog => jsonOf(ended, pluginCatalog),
  pluginConfig: (ended: Ended): PluginConfig => jsonOf(ended, pluginConfig),
  pluginValidation: (ended: Ended): PluginValidation => jsonOf(ended, pluginValidation),
  anyJson: (ended: Ended): unknown => jsonOf(ended, z.unknown(), stdoutOf(ended)),
  mcpEntries: (ended: Ended): McpEntry[] =>
    (stdoutOf(ended).match(/[^\n]+/g) ?? []).map((line) => jsonOf(ended, mcpEntry, line)),
  pluginChange(ended: Ended): PluginChange {
    const change = jsonOf(ended, pluginChange, ended.stdout.trim().split('\n').at(-1));
    if (change.outcome !== 'ok') throw ended.failure(change.message);
    return change;
  },
};
