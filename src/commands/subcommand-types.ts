import type { McpServer } from '../options/mcp-server.js';
import type * as Output from './outputs.js';

/** Where a change is saved. */
export interface Scoped {
  /** For the user everywhere, in the repository, or for the user in this folder. Default: the CLI's. */
  readonly scope?: 'user' | 'project' | 'local' | undefined;
}

/** `claude auth`. */
export interface AuthCommands {
  /** How the CLI is signed in. Signed out is `loggedIn: false`, and no error. */
  status(): Promise<Output.AuthStatus>;
  /** Hands over the terminal, for a person to sign in. `console` bills API usage in place of a subscription. */
  login(options?: { readonly console?: boolean; readonly email?: string; readonly sso?: boolean }): Promise<number>;
  /** Deletes the stored sign-in, and tries to revoke its token. */
  logout(): Promise<string>;
  /** Hands over the terminal, for a person to make a long-lived token. */
  setupToken(): Promise<number>;
}

/** `claude auto-mode`. */
export interface AutoModeCommands {
  /** The rules in force. */
  config(): Promise<Output.AutoModeRules>;
  /** The built-in rules, or those whose label starts with `label`. */
  defaults(options?: { readonly label?: string }): Promise<Output.AutoModeRules>;
  /** A model's review of the user's own rules. It is a paid call, which a client with a `budget` refuses. */
  critique(options?: { readonly model?: string }): Promise<string>;
  /** Removes the user's own rules. */
  reset(): Promise<string>;
}

/** An OAuth client that was registered with an MCP server ahead of time. */
export interface McpOAuth {
  /** Its id. */
  readonly clientId?: string;
  /** Its secret, which travels in the environment. */
  readonly clientSecret?: string;
  /** The local port of its redirect address. */
  readonly callbackPort?: number;
}

/** `claude mcp`. For servers that one run needs, use the `mcpServers` option. */
export interface McpCommands {
  /** The configured servers. It starts or contacts each one, to check it. */
  list(): Promise<Output.McpEntry[]>;
  /** A server's details as text, with its variables and headers in the clear. */
  get(name: string): Promise<string>;
  /** Saves a server. It travels on stdin, so it may hold secrets. */
  add(name: string, server: McpServer, options?: Scoped & { readonly oauth?: McpOAuth }): Promise<string>;
  /** Copies the servers of Claude Desktop, on macOS or WSL. It hands over the terminal, for a person to pick them. */
  addFromClaudeDesktop(options?: Scoped): Promise<number>;
  /** Removes a server. */
  remove(name: string, options?: Scoped): Promise<string>;
  /** Forgets which of this project's servers were approved or refused. */
  resetProjectChoices(): Promise<string>;
  /** Hands over the terminal, for a person to sign in to a server. */
  login(name: string, options?: { readonly noBrowser?: boolean }): Promise<number>;
  /** Forgets the sign-in to a server. */
  logout(name: string): Promise<string>;
  /** Serves Claude Code's tools over the host's own stdin and stdout, until stdin closes. */
  serve(options?: { readonly debug?: boolean; readonly verbose?: boolean }): Promise<number>;
}

/** `claude plugin`. An id is `name@marketplace`. `yes` lets a marketplace run its own install command. */
export interface PluginCommands {
  /** The installed and built-in plugins. */
  list(): Promise<Output.InstalledPlugin[]>;
  /** Those, and the ones that could be installed. */
  catalog(): Promise<Output.PluginCatalog>;
  /** Installs a plugin. */
  install(id: string, options?: Scoped & { readonly yes?: boolean }): Promise<Output.PluginChange>;
  /** Saves values for a plugin's options. They travel on stdin, so they may be secrets. */
  configure(id: string, values: Readonly<Record<string, string>>): Promise<Output.PluginConfig>;
  /** Removes a plugin. `prune()` then removes what it depended on. */
  uninstall(id: string, options?: Scoped & { readonly keepData?: boolean }): Promise<Output.PluginChange>;
  /** Turns a plugin on. It fails if it is on already. */
  enable(id: string, options?: Scoped): Promise<Output.PluginChange>;
  /** Turns a plugin off. */
  disable(id: string, options?: Scoped): Promise<Output.PluginChange>;
  /** Turns off every plugin that is not built in. */
  disableAll(): Promise<Output.PluginChange>;
  /** Updates a plugin. */
  update(id: string, options?: Scoped & { readonly yes?: boolean }): Promise<Output.PluginChange>;
  /** Checks a manifest. A bad one is `success: false`, and no error. */
  validate(path: string, options?: { readonly strict?: boolean }): Promise<Output.PluginValidation>;
  /** What a plugin holds, and what it costs in tokens. */
  details(name: string): Promise<string>;
  /** Removes the plugins that were installed only as dependencies, and are no longer needed. */
  prune(options?: Scoped & { readonly dryRun?: boolean }): Promise<string>;
  /** Makes the git tag for a release of the plugin in a folder. */
  tag(
    path: string,
    options?: {
      readonly dryRun?: boolean;
      readonly force?: boolean;
      readonly message?: string;
      readonly push?: boolean;
      readonly remote?: string;
    },
  ): Promise<string>;
}

/** `claude plugin marketplace`. */
export interface MarketplaceCommands {
  /** The known marketplaces. */
  list(): Promise<Output.Marketplace[]>;
  /** Adds one from a folder, a URL or `owner/repo`. `sparse` checks out only those folders. */
  add(source: string, options?: Scoped & { readonly sparse?: readonly string[] }): Promise<Output.PluginChange>;
  /** Removes one. */
  remove(name: string, options?: Scoped): Promise<Output.PluginChange>;
  /** Fetches one again. */
  update(name: string): Promise<Output.PluginChange>;
  /** Fetches them all again. */
  updateAll(): Promise<string>;
}

/**
 * The CLI's subcommands. A string is what the CLI printed, and a number is the exit code of one that had the
 * terminal. A failure is a `command_failed` error in the CLI's own words.
 */
export interface Subcommands {
  /** The sign-in. */
  readonly auth: AuthCommands;
  /** The rules of the `auto` permission mode. */
  readonly autoMode: AutoModeCommands;
  /** Saved MCP servers. */
  readonly mcp: McpCommands;
  /** Plugins. */
  readonly plugins: PluginCommands;
  /** The sources of plugins. */
  readonly marketplaces: MarketplaceCommands;
  /** The running sessions, and with `all` the finished background ones. These are not agent definitions. */
  agents(options?: { readonly all?: boolean; readonly cwd?: string }): Promise<Output.RunningAgent[]>;
  /** A report on the installation. */
  doctor(): Promise<string>;
  /** Installs the native build: `stable`, `latest` or a version. */
  install(target?: string, options?: { readonly force?: boolean }): Promise<string>;
  /** Replaces the installed CLI with the newest. */
  update(): Promise<string>;
  /** Deletes a project's transcripts and other data, without asking. It fails when there are none. */
  purge(path: string, options?: { readonly dryRun?: boolean }): Promise<string>;
  /** The same, for every project. */
  purgeAll(options?: { readonly dryRun?: boolean }): Promise<string>;
  /**
   * A paid review in the cloud of this branch, a pull request or a base branch. `timeout` is in minutes. A client with a
   * `budget` refuses it.
   */
  ultrareview(
    target?: string,
    options?: { readonly timeout?: number; readonly post?: boolean; readonly trustWorkspace?: boolean },
  ): Promise<unknown>;
}
