import type { ElicitationAnswer, ElicitationRequest } from 'rxclaude/operators';
import { useActions } from './actions.js';
import { RequestCard } from './request-card.js';

interface Choices {
  enum?: string[];
  oneOf?: { const: string; title?: string }[];
  anyOf?: { const: string; title?: string }[];
}

/** One property of the flat schema that MCP allows a form. */
interface Field extends Choices {
  type?: string;
  title?: string;
  items?: Choices;
}

function Input({ name, field, required }: { name: string; field: Field; required: boolean }) {
  const source = field.items ?? field;
  const choices = source.oneOf ?? source.anyOf ?? source.enum?.map((value) => ({ const: value, title: value }));
  if (field.type === 'boolean') return <input type="checkbox" name={name} />;
  if (!choices) {
    const step = { number: 'any', integer: '1' }[field.type ?? ''];
    return <input type={step ? 'number' : 'text'} step={step} name={name} required={required} />;
  }
  return (
    <select name={name} required={required} multiple={field.type === 'array'}>
      {field.type !== 'array' && <option value="">Choose…</option>}
      {choices.map((choice) => (
        <option key={choice.const} value={choice.const}>
          {choice.title ?? choice.const}
        </option>
      ))}
    </select>
  );
}

function contentOf(form: FormData, fields: [string, Field][]): ElicitationAnswer['content'] {
  const content: ElicitationAnswer['content'] = {};
  for (const [name, { type }] of fields) {
    const values = form.getAll(name).map(String).filter(Boolean);
    if (type === 'boolean') content[name] = values.length > 0;
    else if (type === 'array') content[name] = values;
    else if (values[0]) content[name] = type === 'string' ? values[0] : Number(values[0]);
  }
  return content;
}

/** An MCP server's own question: a form, or a page to visit. */
export function Elicitation({ request }: { request: ElicitationRequest }) {
  const { id, serverName, message, mode, url = '' } = request;
  const { respond } = useActions();
  const schema = (request.requestedSchema ?? {}) as { properties?: Record<string, Field>; required?: string[] };
  const fields = Object.entries(schema.properties ?? {});
  const accept = (form: FormData) =>
    respond(id, { action: 'accept', content: mode === 'form' ? contentOf(form, fields) : undefined });

  const actions = (
    <>
      <button className="primary">Continue</button>
      <button type="button" onClick={() => respond(id, { action: 'decline' })}>
        Decline
      </button>
    </>
  );

  return (
    <RequestCard label="A server's question" actions={actions} onSubmit={accept}>
      <h2>
        {serverName} asks: {message}
      </h2>
      {/^https?:\/\//.test(url) && (
        <a href={url} target="_blank" rel="noreferrer">
          {url}
        </a>
      )}
      {fields.map(([name, field]) => (
        <label key={name} className="choice">
          {field.title ?? name}
          <Input name={name} field={field} required={schema.required?.includes(name) ?? false} />
        </label>
      ))}
    </RequestCard>
  );
}
