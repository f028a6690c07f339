import { definedOnly } from '../events/defined-only.js';
import type { Options } from './options.js';
import type { Launch } from './rows.js';
import { fileRulesOf } from './sandbox.js';
import { addRules, anchorForbiddingRules } from './settings.js';
import { ROWS } from './table.js';

const DEFAULTS: Options = { permissionMode: 'default', settingSources: ['user'] };

const HERMETIC: Options = {
  settingSources: [],
  strictMcpConfig: true,
  excludeDynamicSections: true,
  autoMemory: false,
};

const SEALED: Options = {
  tools: [],
  settingSources: [],
  strictMcpConfig: true,
  safeMode: true,
  autoMemory: false,
  persistSession: false,
  systemPrompt: '',
};

export const hasTranscript = ({ sealed, persistSession = true }: Options): boolean => persistSession && !sealed;

/** Options with the safe defaults and the presets filled in. */
export const withDefaults = (given: Options): Options => ({
  ...DEFAULTS,
  ...(given.hermetic && HERMETIC),
  // `dontAsk` would deny what `askAlways` wants asked.
  ...(given.sealed && { ...SEALED, permissionMode: given.askAlways ? 'default' : 'dontAsk' }),
  ...definedOnly(given),
});

/** Turns options into flags, variables, settings and `initialize` fields. */
export function compile(given: Options): Launch {
  const options = withDefaults(given);
  const launch: Launch = { flags: [], env: {}, settings: {}, initialize: {} };
  for (const [key, row] of ROWS) {
    const value = options[key as keyof Options];
    if (value !== undefined) row.apply?.(value, launch, options);
  }
  if (launch.settings.sandbox) addRules(launch.settings, 'deny', fileRulesOf(options));
  anchorForbiddingRules(launch.settings);
  return launch;
}
