import { allow, deny, isPlan, isQuestion, type PermissionRequest } from 'rxclaude/operators';
import type { RemoteDecision } from 'rxclaude/web';
import { Markdown } from './markdown.js';
import { Questions } from './questions.js';
import { ToolInput } from './tool-input.js';

interface Props {
  request: PermissionRequest;
  onDecide(decision: RemoteDecision): void;
}

export function Approval({ request, onDecide }: Props) {
  if (isQuestion(request)) return <Questions request={request} onDecide={onDecide} />;
  const { toolName, input } = request;
  const plan = isPlan(request) ? request.input.plan : undefined;
  return (
    <section className="card approval" aria-label="Approval">
      <h3>
        Claude wants to use {toolName} <code>{String(input.file_path ?? '')}</code>
      </h3>
      {plan ? <Markdown text={plan} /> : <ToolInput name={toolName} input={input} />}
      <div className="actions">
        <button className="primary" onClick={() => onDecide(allow())}>
          Approve
        </button>
        <button onClick={() => onDecide({ behavior: 'allow', forSession: true })}>Allow for this chat</button>
        <button onClick={() => onDecide(deny())}>Deny</button>
      </div>
    </section>
  );
}
