import { answer, deny, type PermissionDecision, type QuestionRequest } from 'rxclaude/operators';

interface Props {
  request: QuestionRequest;
  onDecide(decision: PermissionDecision): void;
}

export function Questions({ request, onDecide }: Props) {
  const { questions } = request.input;

  function submit(form: FormData) {
    const replies = questions.map(({ question }) => [question, form.getAll(question).map(String).filter(Boolean)]);
    onDecide(answer(request, Object.fromEntries(replies)));
  }

  return (
    <form className="card approval" aria-label="Questions" action={submit}>
      {questions.map(({ question, options, multiSelect }) => (
        <fieldset key={question}>
          <legend>{question}</legend>
          {options.map(({ label, description }) => (
            <label key={label}>
              <input type={multiSelect ? 'checkbox' : 'radio'} name={question} value={label} />
              <b>{label}</b> <span>{description}</span>
            </label>
          ))}
          <input type="text" name={question} aria-label="Your own answer" placeholder="Or in your own words…" />
        </fieldset>
      ))}
      <div className="actions">
        <button className="primary">Answer</button>
        <button type="button" onClick={() => onDecide(deny('The user chose not to answer.'))}>
          Skip
        </button>
      </div>
    </form>
  );
}
