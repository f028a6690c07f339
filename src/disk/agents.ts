import { definedOnly } from '../events/defined-only.js';
import { AGENT_NAME, deleteAgent, writeAgent, type AgentWriter } from './agent-writer.js';
import { filesUnder, readEach } from './files.js';
import { listField, readMarkdown, textField, type MarkdownFile } from './markdown.js';
import { listReader, type Reader } from './reader.js';
import { strongestByName, type Scope, type ScopeOptions } from './scopes.js';

/** A subagent that is defined in a file. Its `body` is its prompt. */
export interface AgentFile extends MarkdownFile {
  /** What the CLI knows it by, whatever its file is called. */
  readonly name: string;
  /** When to use it. */
  readonly description: string;
  /** Whose it is. */
  readonly scope: Scope;
  /** The tools that it may use. Unset, it has all. */
  readonly tools?: readonly string[];
  /** Its model. */
  readonly model?: string;
  /** The skills that it starts with. */
  readonly skills?: readonly string[];
}

function agentOf(file: MarkdownFile, scope: Scope): AgentFile {
  const { name, description, tools, model, skills } = file.frontMatter;
  if (typeof name !== 'string' || !AGENT_NAME.test(name)) {
    throw new Error('An agent needs a "name" in its front matter, with no colon and no leading dash');
  }
  if (typeof description !== 'string' || !description) {
    throw new Error('An agent needs a "description" in its front matter, as text');
  }
  const rest = definedOnly({ tools: listField(tools), model: textField(model), skills: listField(skills) });
  return { ...file, name, description: description.replaceAll('\\n', '\n'), scope, ...rest };
}

const list = (options: ScopeOptions): Promise<AgentFile[]> =>
  strongestByName('agents', ['project', 'user'], options, async (folder, scope) => {
    const paths = (await filesUnder(folder, options)).filter((path) => path.endsWith('.md'));
    return readEach(paths, options, async (path) => agentOf(await readMarkdown(path, options), scope));
  });

/** The subagents in `agents/`, by name. The project's win over the user's. */
export const agents: Reader<AgentFile, ScopeOptions> & AgentWriter = {
  ...listReader(list, ({ name }) => name),
  write: writeAgent,
  delete: deleteAgent,
};
