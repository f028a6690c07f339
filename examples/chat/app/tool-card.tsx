import type { ReactNode } from 'react';
import { isTool, type ToolPart, type ToolStatus } from 'rxclaude/operators';
import { Patch } from './diff.js';
import { ToolInput } from './tool-input.js';

const LABELS: Record<ToolStatus, string> = {
  preparing: 'Preparing',
  pending: 'In progress',
  awaiting_approval: 'Waiting',
  running: 'Running',
  background: 'Working',
  completed: 'Done',
  failed: 'Failed',
  denied: 'Denied',
  interrupted: 'Stopped',
};

/** The to-do list shows what these do. */
const TODO_TOOLS = ['TaskCreate', 'TaskUpdate', 'TaskList', 'TaskGet', 'TodoWrite'];

function subjectOf({ file_path: path, command, pattern, url, description }: ToolPart['input']): string {
  if (typeof path === 'string') return path.split(/[\\/]/).slice(-2).join('/');
  return String(command ?? pattern ?? url ?? description ?? '');
}

/** The result of a call that did not run to its end is written for the model. A person gets these words instead. */
function noteOn({ status, decision }: ToolPart): string | undefined {
  if (status === 'denied') return decision?.by === 'respond' ? 'You denied this call.' : 'This call was not allowed.';
  if (status === 'background') return 'It goes on in the background.';
  if (status !== 'interrupted') return undefined;
  return decision?.outcome === 'withdrawn' ? 'It was stopped before it ran.' : 'It was stopped before it finished.';
}

function Outcome({ tool }: { tool: ToolPart }) {
  const note = noteOn(tool);
  const speaksForItself =
    tool.status === 'completed' && (isTool(tool, 'Edit') || isTool(tool, 'Write') || tool.messages);
  const wasBackground = tool.input.run_in_background === true && tool.status !== 'failed';
  const output = note || speaksForItself || wasBackground ? tool.liveOutput : (tool.output ?? tool.liveOutput);
  return (
    <>
      {output && (
        <div className="output" tabIndex={0}>
          <pre>{output}</pre>
        </div>
      )}
      {tool.images?.map(({ source }, index) =>
        source.type === 'base64' ? (
          <img key={index} alt="The tool's result" src={`data:${source.media_type};base64,${source.data}`} />
        ) : null,
      )}
      {note && <p className="note">{note}</p>}
    </>
  );
}

export function ToolCard({ tool, children }: { tool: ToolPart; children: ReactNode }) {
  const { name, input, status, patch, liveOutput, images } = tool;
  // Its approval card stands in for it.
  if (status === 'awaiting_approval' || (TODO_TOOLS.includes(name) && status !== 'failed')) return null;
  const isWorthSeeing = name === 'Edit' || name === 'Write' || Boolean(liveOutput || images);
  return (
    <details className="card tool" open={isWorthSeeing}>
      <summary>
        <b>{name}</b>
        <code>{subjectOf(input)}</code>
        <span className={`status ${status}`}>{LABELS[status]}</span>
      </summary>
      {patch?.length ? <Patch hunks={patch} /> : <ToolInput name={name} input={input} />}
      {children}
      <Outcome tool={tool} />
    </details>
  );
}
