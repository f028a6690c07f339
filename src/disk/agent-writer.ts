import { randomUUID } from 'node:crypto';
import { link, mkdir, rm, unlink, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import { definedOnly } from '../events/defined-only.js';
import { isMissing } from './files.js';
import { toYaml } from './front-matter.js';
import { fileName, inConfig, type ProjectOptions } from './reader.js';
import type { Scope } from './scopes.js';

/** What to write into an agent's file. An agent that was read fits, so one can be changed and saved again. */
export interface AgentDraft {
  /** What the CLI knows it by. Default: the file's stem. */
  readonly name?: string;
  /** When to use it. */
  readonly description: string;
  /** Its prompt. */
  readonly body: string;
  /** The tools that it may use. Default: all. */
  readonly tools?: readonly string[];
  /** Its model. */
  readonly model?: string;
  /** The skills that it starts with. */
  readonly skills?: readonly string[];
  /** Any other keys, such as `color`. */
  readonly frontMatter?: Readonly<Record<string, unknown>>;
}

/** Which file to change, and how. */
export interface AgentWriteOptions extends ProjectOptions {
  /** Default: `user`. */
  readonly scope?: Scope | undefined;
  /** Let `write` replace a file that exists. Default: that is an error. */
  readonly overwrite?: boolean | undefined;
}

/** Changes the files directly in `agents/`, which go by their stem: `reviewer` is `reviewer.md`. */
export interface AgentWriter {
  /** Writes the whole file at once or not at all, and gives its path. */
  write(stem: string, agent: AgentDraft, options?: AgentWriteOptions): Promise<string>;
  /** Removes the file, and says whether there was one. */
  delete(stem: string, options?: AgentWriteOptions): Promise<boolean>;
}

export const AGENT_NAME = /^[^:-][^:]*$/;

function pathOf(stem: string, options: AgentWriteOptions): string {
  const root = options.scope === 'project' ? resolve(options.cwd ?? '.', '.claude') : inConfig(options);
  return resolve(root, 'agents', `${fileName(stem)}.md`);
}

function toMarkdown(
  stem: string,
  { name = stem, description, body, tools, model, skills, frontMatter }: AgentDraft,
): string {
  if (!AGENT_NAME.test(name)) throw invalidOptions('An agent\'s "name" can have no colon and no leading dash.');
  if (typeof description !== 'string' || !description.trim()) throw invalidOptions('An agent needs a "description".');
  if (typeof body !== 'string') throw invalidOptions('An agent needs a "body", which is its prompt.');
  const fields = definedOnly({ ...frontMatter, ...definedOnly({ name, description, tools, model, skills }) });
  const lines = Object.entries(fields).map(
    ([key, value]) => `${/^\w+(-\w+)*$/.test(key) ? key : toYaml(key)}: ${toYaml(value)}`,
  );
  return ['---', ...lines, '---', '', body.trim(), ''].join('\n');
}

/** A link, unlike a rename, fails when its target exists. */
async function createAtomically(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  try {
    await writeFile(draft, text);
    await link(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

const cannot = (verb: string, path: string, cause: unknown): ClaudeError =>
  new ClaudeError('invalid_options', `Cannot ${verb} ${path}: ${messageOf(cause)}`, { cause });

export async function writeAgent(stem: string, agent: AgentDraft, options: AgentWriteOptions = {}): Promise<string> {
  const path = pathOf(stem, options);
  const text = toMarkdown(stem, agent);
  try {
    await mkdir(dirname(path), { recursive: true });
    await (options.overwrite ? writeFileAtomic(path, text) : createAtomically(path, text));
    return path;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'link') throw invalidOptions(`${path} exists. Set "overwrite" to replace it.`);
    throw cannot('write', path, error);
  }
}

export async function deleteAgent(stem: string, options: AgentWriteOptions = {}): Promise<boolean> {
  const path = pathOf(stem, options);
  try {
    await unlink(path);
    return true;
  } catch (error) {
    if (isMissing(error)) return false;
    throw cannot('delete', path, error);
  }
}
