import { invalidOptions } from '../errors/claude-error.js';
import { checkToolSpelling } from './built-in-tools.js';
import { parseToolPattern } from './tool-pattern.js';

/** For these tools the CLI reads a path only in the rules of another. */
const RULED_AS = new Map([
  ['Write', 'Edit'],
  ['NotebookEdit', 'Edit'],
  ['MultiEdit', 'Edit'],
  ['Grep', 'Read'],
  ['Glob', 'Read'],
]);

/** As in `domain:example.com`, and unlike a path that starts with a drive. */
const NAMES_FIELD = /^\w{2,}:(?!\/\/)/;

const LEADS_OUT = /^(Read|Edit)\((\.?\/)?\.\.[/)]/;

/** Refuses a deny or ask rule that the CLI would accept and never apply, unless another in the list does its work. */
export function checkForbiddingRules(rules: readonly string[]): void {
  for (const rule of rules) {
    const { toolName, ruleContent } = parseToolPattern(rule);
    checkToolSpelling(toolName);
    if (ruleContent === undefined || ruleContent === '*' || NAMES_FIELD.test(ruleContent)) continue;
    const refuse = (meant: string): Error => invalidOptions(`The rule "${rule}" would stop nothing. Write "${meant}".`);
    if (toolName === 'WebFetch') throw refuse('WebFetch(domain:example.com)');
    const meant = `${RULED_AS.get(toolName) ?? toolName}(${ruleContent})`;
    if (!rules.includes(meant)) throw refuse(meant);
    if (LEADS_OUT.test(rule)) throw refuse(`${toolName}(//the/whole/path)`);
  }
}

/** In settings that come from no file, the CLI finds nothing at a path that starts with one slash. */
export const fromWorkingFolder = (rule: string): string => rule.replace(/^((?:Read|Edit)\()\/(?!\/)/, '$1./');
