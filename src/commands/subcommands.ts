import { checkServer } from './mcp-config.js';
import type { Context } from './context.js';
import type { OUTPUTS } from './outputs.js';
import type { Call } from './run.js';
import type { Subcommands } from './subcommand-types.js';

type Outputs = typeof OUTPUTS;

const optional = (operand: string | undefined): string[] => (operand === undefined ? [] : [operand]);

export function createSubcommands(context: Context): Subcommands {
  async function call<Kind extends keyof Outputs>(
    kind: Kind,
    name: string,
    operands: readonly string[] = [],
    flags?: object,
    more?: Partial<Call>,
  ): Promise<ReturnType<Outputs[Kind]>> {
    const [{ run }, { OUTPUTS }] = await Promise.all([import('./run.js'), import('./outputs.js')]);
    const ended = await run(context, { name, operands, flags, terminal: kind === 'exitCode', ...more });
    return OUTPUTS[kind](ended) as ReturnType<Outputs[Kind]>;
  }
  const change = (name: string) => (operand: string, flags?: object) =>
    call('pluginChange', `plugin ${name}`, [operand], { ...flags, json: true });

  return {
    auth: {
      status: () => call('authStatus', 'auth status', [], { json: true }),
      login: (flags) => call('exitCode', 'auth login', [], flags),
      logout: () => call('text', 'auth logout'),
      setupToken: () => call('exitCode', 'setup-token', [], {}, { needsPerson: true }),
    },
    autoMode: {
      config: () => call('autoModeRules', 'auto-mode config'),
      defaults: (flags) => call('autoModeRules', 'auto-mode defaults', [], flags),
      critique: (flags) => call('text', 'auto-mode critique', [], flags),
      reset: () => call('text', 'auto-mode reset', [], { yes: true }),
    },
    mcp: {
      list: () => call('mcpEntries', 'mcp list', [], { json: true }),
      get: (name) => call('text', 'mcp get', [name]),
      async add(name, server, { oauth: { clientSecret, ...oauth } = {}, ...flags } = {}) {
        checkServer(name, server);
        const more = {
          stdin: JSON.stringify({ ...server, ...(Object.keys(oauth).length > 0 && { oauth }) }),
          isStdinOperand: true,
          env: clientSecret ? { MCP_CLIENT_SECRET: clientSecret } : {},
          secrets: Object.values(('url' in server ? server.headers : server.env) ?? {}),
        };
        return call('text', 'mcp add-json', [name], { ...flags, clientSecret: !!clientSecret }, more);
      },
      addFromClaudeDesktop: (flags) => call('exitCode', 'mcp add-from-claude-desktop', [], flags),
      remove: (name, flags) => call('text', 'mcp remove', [name], flags),
      resetProjectChoices: () => call('text', 'mcp reset-project-choices'),
      login: (name, flags) => call('exitCode', 'mcp login', [name], flags),
      logout: (name) => call('text', 'mcp logout', [name]),
      serve: (flags) => call('exitCode', 'mcp serve', [], flags),
    },
    plugins: {
      list: () => call('plugins', 'plugin list', [], { json: true }),
      catalog: () => call('pluginCatalog', 'plugin list', [], { json: true, available: true }),
      install: change('install'),
      async configure(id, values) {
        const more = { stdin: JSON.stringify(values), secrets: Object.values(values) };
        return call('pluginConfig', 'plugin configure', [id], { valuesStdin: true, json: true }, more);
      },
      uninstall: change('uninstall'),
      enable: change('enable'),
      disable: change('disable'),
      disableAll: () => call('pluginChange', 'plugin disable', [], { all: true, json: true }),
      update: change('update'),
      validate: (path, flags) => call('pluginValidation', 'plugin validate', [path], { ...flags, json: true }),
      details: (name) => call('text', 'plugin details', [name]),
      prune: (flags) => call('text', 'plugin prune', [], { ...flags, yes: true }),
      tag: (path, flags) => call('text', 'plugin tag', [path], flags),
    },
    marketplaces: {
      list: () => call('marketplaces', 'plugin marketplace list', [], { json: true }),
      add: change('marketplace add'),
      remove: change('marketplace remove'),
      update: change('marketplace update'),
      updateAll: () => call('text', 'plugin marketplace update'),
    },
    agents: (flags) => call('agents', 'agents', [], { ...flags, json: true }),
    doctor: () => call('text', 'doctor'),
    install: (target, flags) => call('text', 'install', optional(target), flags),
    update: () => call('text', 'update'),
    purge: (path, flags) => call('text', 'purge', [path], { ...flags, yes: true }),
    purgeAll: (flags) => call('text', 'purge', [], { ...flags, all: true, yes: true }),
    ultrareview: (target, flags) => call('anyJson', 'ultrareview', optional(target), { ...flags, json: true }),
  };
}
