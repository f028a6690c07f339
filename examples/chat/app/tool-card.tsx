import type { ReactNode } from 'react';
import type { ToolPart, ToolStatus } from 'rxclaude/operators';
import { ToolInput } from './tool-input.js';

const LABELS: Record<ToolStatus, string> = {
  pending: 'Working',
  background: 'In the background',
  preparing: 'Preparing',
  awaiting_approval: 'Waiting',
  running: 'Running',
  completed: 'Done',
  failed: 'Failed',
  denied: 'Denied',
  interrupted: 'Stopped',
};

function subjectOf({ file_path: path, command, pattern, url, description }: ToolPart['input']): string {
  if (typeof path === 'string') return path.split(/[\\/]/).slice(-2).join('/');
  return String(command ?? pattern ?? url ?? description ?? '');
}

export function ToolCard({ tool: { name, input, status, output }, children }: { tool: ToolPart; children: ReactNode }) {
  // Its approval card stands in for it.
  if (status === 'awaiting_approval') return null;
  const isEdit = name === 'Edit' || name === 'Write';
  return (
    <details className="card tool" open={isEdit && status !== 'preparing'}>
      <summary>
        <b>{name}</b>
        <code>{subjectOf(input)}</code>
        <span className={`status ${status}`}>{LABELS[status]}</span>
      </summary>
      <ToolInput name={name} input={input} />
      {children}
      {output && !(isEdit && status === 'completed') && <pre className="output">{output}</pre>}
    </details>
  );
}
