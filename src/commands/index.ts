export type { Commands } from './commands.js';
export { formatCommand } from './format-command.js';
export type { Isolated, IsolatedOptions, Isolation } from './isolated.js';
export { mcpConfig, type McpConfig } from './mcp-config.js';
export type {
  AuthStatus,
  AutoModeRules,
  InstalledPlugin,
  Marketplace,
  McpEntry,
  PluginCatalog,
  PluginChange,
  PluginConfig,
  PluginValidation,
  RunningAgent,
} from './outputs.js';
export { automation, sessionFolder } from './presets.js';
export type { RawOptions } from './raw.js';
export { detectSignIn, type SignIn } from './sign-in.js';
export type * from './subcommand-types.js';
export type { VersionInfo } from './version.js';
