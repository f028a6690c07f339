import { basename, dirname, join, relative, sep } from 'node:path';
import { definedOnly } from '../events/defined-only.js';
import { filesUnder, readEach } from './files.js';
import { listField, readMarkdown, textField, type MarkdownFile } from './markdown.js';
import { listReader, type Reader } from './reader.js';
import { strongestByName, type Scope, type ScopeOptions } from './scopes.js';

/** A slash command or a skill that is defined in a file. Its `body` is its prompt. */
export interface CommandFile extends MarkdownFile {
  /** What follows the slash. */
  readonly name: string;
  /** From the front matter, else the body's first line. It is empty for an empty file. */
  readonly description: string;
  /** Whose it is. */
  readonly scope: Scope;
  /** What to type after it. */
  readonly argumentHint?: string;
  /** The tools that it may use unasked. */
  readonly allowedTools?: readonly string[];
  /** The model that runs it. */
  readonly model?: string;
  /** Whether the user can run it: not with `user-invocable: false`. */
  readonly userInvocable: boolean;
  /** Whether the model can run it: not with `disable-model-invocation: true`. */
  readonly modelInvocable: boolean;
}

export const SKILL_FILE = 'SKILL.md';

function firstLine(body: string): string {
  const line = (body.split('\n', 1)[0] ?? '').replace(/^#+\s+/, '').trim();
  return line.length > 100 ? `${line.slice(0, 97)}...` : line;
}

export function commandOf(file: MarkdownFile, name: string, scope: Scope): CommandFile {
  const { frontMatter: fields, body } = file;
  const hint = fields['argument-hint'];
  return {
    ...file,
    name,
    description: textField(fields.description) ?? firstLine(body),
    scope,
    ...definedOnly({
      // `[file]` is meant as text, and YAML makes a list of it.
      argumentHint: Array.isArray(hint) ? `[${hint.map(textField).join(', ')}]` : textField(hint),
      allowedTools: listField(fields['allowed-tools']),
      model: textField(fields.model),
    }),
    userInvocable: textField(fields['user-invocable']) !== 'false',
    modelInvocable: textField(fields['disable-model-invocation']) !== 'true',
  };
}

async function commandsIn(folder: string, scope: Scope, options: ScopeOptions): Promise<CommandFile[]> {
  const paths = new Set((await filesUnder(folder, options)).filter((path) => path.endsWith('.md')));
  // A folder with a SKILL.md is one command, and the files beside that are its assets.
  const isSkill = (path: string): boolean => basename(path) === SKILL_FILE;
  const own = [...paths].filter((path) => isSkill(path) || !paths.has(join(dirname(path), SKILL_FILE)));
  return readEach(own, options, async (path) => {
    const name = relative(folder, isSkill(path) ? dirname(path) : path.slice(0, -'.md'.length)) || basename(folder);
    return commandOf(await readMarkdown(path, options), name.replaceAll(sep, ':'), scope);
  });
}

const list = (options: ScopeOptions): Promise<CommandFile[]> =>
  strongestByName('commands', ['user', 'project'], options, (folder, scope) => commandsIn(folder, scope, options));

/** The slash commands in `commands/`, by name: `git/sync.md` is `git:sync`. The user's win over the project's. */
export const commands: Reader<CommandFile, ScopeOptions> = listReader(list, ({ name }) => name);
