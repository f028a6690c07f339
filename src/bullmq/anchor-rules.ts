// The CLI reads the relative path of a rule from the working folder, which a job may choose.
import { settings, type SettingsValues } from '../disk/index.js';
import type { ClientOptions } from '../index.js';
import { realFolder, resolveOptions, streamingLaunch } from '../internal.js';

/** Not `//root`, `~/home`, an `!exception` or a `field:value`. */
const RELATIVE_RULE = /^(Read|Edit)\((?!\/\/|~\/|!|\w+:)(?:\.?\/)?(.+)\)$/;

/** A folder as a rule names it. The CLI takes one level of backslashes off before it reads the pattern. */
const patternOf = (folder: string): string =>
  folder
    .replace(/^(\w):\\.*/, (path, drive: string) => `/${drive.toLowerCase()}${path.slice(2).replaceAll('\\', '/')}`)
    .replace(/\/$/, '')
    .replace(/[\\*?[\]]/g, '\\$&')
    .replace(/[\\()]/g, '\\$&');

const anchored = (rules: readonly string[], folders: readonly string[]): string[] =>
  rules.flatMap((rule) => {
    const [, tool, path] = RELATIVE_RULE.exec(rule) ?? [];
    if (!tool) return [];
    // The second covers the first, but on Linux the sandbox skips an `Edit` rule with a wildcard in its middle.
    return folders.map(patternOf).flatMap((root) => [`${tool}(/${root}/${path})`, `${tool}(/${root}/**/${path})`]);
  });

/** In the user's and the managed settings, one slash stands for the folder of the settings themselves. */
const followsCwd = (rule: string): boolean => !/^\w+\(\//.test(rule);

/** Settings by which the worker's relative deny and ask rules hold from every folder that a job could choose. */
export async function anchorRules(own: ClientOptions, folders: readonly string[]): Promise<Record<string, unknown>> {
  const home = realFolder(own.cwd);
  const everywhere = [home, ...folders.map((folder) => realFolder(folder))];
  const loaded: readonly string[] = own.settingSources ?? (own.hermetic || own.sealed ? [] : ['user']);
  const files = await settings.list({ cwd: own.projectConfigRoot ?? home, configDir: streamingLaunch(own).configDir });
  const layers = [
    ...files.filter(({ source }) => source === 'managed' || loaded.includes(source)),
    // Merging reads the option's file, where it names one.
    { source: 'flag', values: resolveOptions(own, { settings: {} }, 'query').settings as SettingsValues },
  ];
  const inLayers = (behavior: 'deny' | 'ask'): string[] =>
    layers.flatMap(({ source, values }) => {
      const rules = values.permissions?.[behavior] ?? [];
      const isProjects = source === 'project' || source === 'local';
      return isProjects
        ? anchored(rules, [home])
        : anchored(source === 'flag' ? rules : rules.filter(followsCwd), everywhere);
    });
  const deny = [...anchored(own.disallowedTools ?? [], everywhere), ...inLayers('deny')];
  return { permissions: { deny: [...new Set(deny)], ask: [...new Set(inLayers('ask'))] } };
}
