import type { ConversationInfo } from 'rxclaude/operators';

const Gauge = ({ label, share }: { label: string; share: number }) => (
  <label>
    {label} <meter value={share} high={0.8} optimum={0} /> <b>{Math.ceil(100 * share)}%</b>
  </label>
);

export function Meters({ info, costUsd }: { info: ConversationInfo; costUsd: number }) {
  const { model, permissionMode = 'default', context, rateLimit } = info;
  return (
    <div className="meters">
      {model && <span className="model">{model}</span>}
      {permissionMode !== 'default' && <span>{permissionMode} mode</span>}
      {context?.maxTokens && <Gauge label="Context" share={context.usedTokens / context.maxTokens} />}
      {rateLimit?.utilization !== undefined && <Gauge label="Limit" share={rateLimit.utilization} />}
      <span title="The CLI's own estimate">
        <b data-testid="cost">${costUsd.toFixed(4)}</b> spent
      </span>
    </div>
  );
}
