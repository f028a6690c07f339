import { Diff } from './diff.js';

/** Fields that the view of a call shows in its own way. Any other is listed, since it is being approved too. */
const SHOWN: Record<string, string[]> = {
  Edit: ['file_path', 'old_string', 'new_string'],
  Write: ['file_path', 'content'],
  Bash: ['command', 'description'],
};

/** A call's input: a diff for an edit, the command for a shell, and otherwise its fields. */
export function ToolInput({ name, input }: { name: string; input: Readonly<Record<string, unknown>> }) {
  const text = (key: string): string => String(input[key] ?? '');
  const others = Object.entries(input).filter(
    ([key, value]) => !SHOWN[name]?.includes(key) && !(key === 'replace_all' && !value),
  );
  return (
    <>
      {name === 'Edit' && <Diff before={text('old_string')} after={text('new_string')} />}
      {name === 'Write' && <Diff before="" after={text('content')} />}
      {name === 'Bash' && <pre className="command">{text('command')}</pre>}
      {others.map(([key, value]) => (
        <pre key={key}>
          {key}: {typeof value === 'string' ? value : JSON.stringify(value, null, 2)}
        </pre>
      ))}
    </>
  );
}
