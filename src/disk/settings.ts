import { join, resolve } from 'node:path';
import { isRecord } from '../options/checks.js';
import { MASK } from '../errors/redact.js';
import { MANAGED_DIR } from './config-dir.js';
import { attempt, pathsIn } from './files.js';
import { realFolder, repositoryRoot } from './folders.js';
import { inConfig, type ProjectOptions, type Reader } from './reader.js';
import { readSettings, type SettingsValues } from './settings-file.js';

/** Where settings come from, weakest first. */
export type SettingsSource = 'user' | 'project' | 'local' | 'flag' | 'managed';

/** One settings file. */
export interface SettingsLayer {
  /** Its rank. `local` and `managed` can have several files. */
  readonly source: SettingsSource;
  /** Where it is. */
  readonly path: string;
  /** What the CLI takes from it. */
  readonly values: SettingsValues;
}

/** What the reader of settings takes. */
export interface SettingsOptions extends ProjectOptions {
  /** A file to count as if it were given to `--settings`. */
  readonly flagFile?: string | undefined;
  /** The folder of `managed-settings.json`. Default: the system's. */
  readonly managedDir?: string | undefined;
  /** Give `***` for each value in `env`, so that the result can be shown. */
  readonly maskEnv?: boolean | undefined;
}

/** `list` gives the files that exist, weakest first, and `get` the merged values of one source. */
export interface SettingsReader extends Reader<SettingsLayer, SettingsOptions, SettingsValues> {
  get(source: SettingsSource, options?: SettingsOptions): Promise<SettingsValues | undefined>;
  /** All layers as one: objects merge, lists join, and of two other values the stronger wins. */
  merged(options?: SettingsOptions): Promise<SettingsValues>;
}

async function pathsBySource(options: SettingsOptions): Promise<[SettingsSource, string[]][]> {
  const { flagFile, managedDir = MANAGED_DIR } = options;
  const cwd = realFolder(options.cwd);
  const dropIns = await pathsIn(join(managedDir, 'managed-settings.d'), options, /^[^.].*\.json$/);
  return [
    ['user', [inConfig(options, 'settings.json')]],
    ['project', [join(cwd, '.claude', 'settings.json')]],
    ['local', [cwd, await repositoryRoot(cwd)].map((folder) => join(folder, '.claude', 'settings.local.json'))],
    ['flag', flagFile === undefined ? [] : [resolve(cwd, flagFile)]],
    ['managed', [join(managedDir, 'managed-settings.json'), ...dropIns]],
  ];
}

const masked = ({ env, ...values }: SettingsValues): SettingsValues =>
  env ? { ...values, env: Object.fromEntries(Object.keys(env).map((name) => [name, MASK])) } : values;

async function list(options: SettingsOptions = {}): Promise<SettingsLayer[]> {
  const layers: SettingsLayer[] = [];
  for (const [source, paths] of await pathsBySource(options)) {
    for (const path of paths) {
      // In the home folder, the project's file is the user's.
      if (layers.some((layer) => layer.path === path)) continue;
      const values = await attempt(path, options, () => readSettings(path, options));
      if (values) layers.push({ source, path, values: options.maskEnv ? masked(values) : values });
    }
  }
  return layers;
}

function merge(weak: unknown, strong: unknown, key?: string): unknown {
  // The fallback models are an order of preference, which joining would spoil.
  if (Array.isArray(weak) && Array.isArray(strong) && key !== 'fallbackModel') return [...new Set(weak.concat(strong))];
  if (!isRecord(weak) || !isRecord(strong)) return strong;
  const merged = new Map<string, unknown>(Object.entries(weak));
  for (const [name, value] of Object.entries(strong)) merged.set(name, merge(merged.get(name), value, name));
  return Object.fromEntries(merged);
}

const mergeLayers = (layers: readonly SettingsLayer[]): SettingsValues =>
  layers.reduce((merged, { values }) => merge(merged, values) as SettingsValues, {});

/** The settings files that apply in a folder, and what they come to together. */
export const settings: SettingsReader = {
  list,
  async get(source, options) {
    const layers = (await list(options)).filter((layer) => layer.source === source);
    return layers.length > 0 ? mergeLayers(layers) : undefined;
  },
  merged: async (options) => mergeLayers(await list(options)),
};
