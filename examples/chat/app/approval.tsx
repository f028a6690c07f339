import { allow, deny, isPlan, isQuestion, type PermissionRequest } from 'rxclaude/operators';
import { useActions } from './actions.js';
import { useStored } from './hooks/use-stored.js';
import { Markdown } from './markdown.js';
import { Questions } from './questions.js';
import { RequestCard } from './request-card.js';
import { ToolInput } from './tool-input.js';

export function Approval({ request }: { request: PermissionRequest }) {
  const { id, toolName, input, agentId, suppressAlwaysAllowRule, requiresUserInteraction } = request;
  const { respond } = useActions();
  const [feedback, setFeedback] = useStored(`feedback:${id}`, '');
  if (isQuestion(request)) return <Questions request={request} />;
  const plan = isPlan(request) ? request.input.plan : undefined;

  const actions = (
    <>
      <button className="primary">Approve</button>
      {!suppressAlwaysAllowRule && !requiresUserInteraction && (
        <button type="button" onClick={() => respond(id, { behavior: 'allow', forSession: true })}>
          Allow for this chat
        </button>
      )}
      <button type="button" onClick={() => respond(id, deny(feedback.trim() || undefined))}>
        Deny
      </button>
    </>
  );

  return (
    <RequestCard label="Approval" actions={actions} onSubmit={() => respond(id, allow())}>
      <h2>
        {agentId ? 'A subagent' : 'Claude'} {plan ? 'has a plan' : `wants to use ${toolName}`}{' '}
        <code>{String(input.file_path ?? '')}</code>
      </h2>
      {plan ? <Markdown text={plan} /> : <ToolInput name={toolName} input={input} />}
      {requiresUserInteraction && (
        <textarea
          aria-label="Why you deny it"
          placeholder="If you deny it, say what to do instead…"
          value={feedback}
          onChange={({ target }) => setFeedback(target.value)}
        />
      )}
    </RequestCard>
  );
}
