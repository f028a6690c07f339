import { memo } from 'react';
import type { Conversation, Todo } from 'rxclaude/operators';
import { useActions } from './actions.js';

const TODO_LABELS: Record<Todo['status'], string> = { pending: 'To do', in_progress: 'In progress', completed: 'Done' };

function Todos({ todos }: Pick<Conversation, 'todos'>) {
  const done = todos.filter(({ status }) => status === 'completed').length;
  const current = todos.find(({ status }) => status === 'in_progress');
  return (
    <details className="todos">
      <summary>
        <b>
          {done} of {todos.length} done
        </b>
        <span className="subject">{current?.text}</span>
      </summary>
      <ul>
        {todos.map(({ id, text, status }) => (
          <li key={id} className={status}>
            <span role="img" aria-label={TODO_LABELS[status]} />
            {text}
          </li>
        ))}
      </ul>
    </details>
  );
}

/** The model's to-do list, and the tasks that are running. */
export const Activity = memo(function Activity({ todos, tasks }: Pick<Conversation, 'todos' | 'tasks'>) {
  const { stopTask } = useActions();
  const running = tasks.filter(({ status }) => status === 'running');
  if (todos.length + running.length === 0) return null;
  return (
    <section className="card rows" aria-label="Activity">
      {todos.length > 0 && <Todos todos={todos} />}
      {running.map(({ id, kind, description }) => (
        <div key={id} className="row">
          <span className="status running">{kind === 'subagent' ? 'Subagent' : 'Command'}</span>
          <span className="subject">{description}</span>
          <button className="stop" aria-label={`Stop ${description}`} onClick={() => stopTask(id)}>
            Stop
          </button>
        </div>
      ))}
    </section>
  );
});
