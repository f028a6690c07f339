import { answer, deny, type Question, type QuestionRequest } from 'rxclaude/operators';
import { useActions } from './actions.js';
import { useStored } from './hooks/use-stored.js';
import { RequestCard } from './request-card.js';

/** The positions of the chosen options. The one after the last stands for `text`. */
interface Reply {
  chosen: number[];
  text: string;
}

const wordsOf = ({ options }: Question, { chosen, text }: Reply): string[] =>
  chosen.map((index) => options[index]?.label ?? text.trim()).filter(Boolean);

function Choices({ question, reply, onChange }: { question: Question; reply: Reply; onChange(reply: Reply): void }) {
  const { options, multiSelect } = question;
  const chosenWith = (index: number, isOn: boolean) => [
    ...(multiSelect ? reply.chosen.filter((other) => other !== index) : []),
    ...(isOn ? [index] : []),
  ];
  return (
    <fieldset>
      <legend>{question.question}</legend>
      {[...options, { label: 'Something else', description: '' }].map(({ label, description }, index) => (
        <label key={index} className="choice">
          <input
            type={multiSelect ? 'checkbox' : 'radio'}
            name={question.question}
            checked={reply.chosen.includes(index)}
            onChange={({ target }) => onChange({ ...reply, chosen: chosenWith(index, target.checked) })}
          />
          <span>
            <b>{label}</b> {description}
          </span>
        </label>
      ))}
      <input
        type="text"
        className={reply.chosen.includes(options.length) ? undefined : 'unused'}
        aria-label="Your own answer"
        placeholder="In your own words…"
        value={reply.text}
        onChange={({ target }) => onChange({ text: target.value, chosen: chosenWith(options.length, true) })}
      />
    </fieldset>
  );
}

export function Questions({ request }: { request: QuestionRequest }) {
  const { questions } = request.input;
  const { respond } = useActions();
  const [replies, setReplies] = useStored(
    `replies:${request.id}`,
    questions.map((): Reply => ({ chosen: [], text: '' })),
  );
  const answers = questions.map((question, index) => [question.question, wordsOf(question, replies[index]!)] as const);

  const actions = (
    <>
      <button className="primary" disabled={answers.some(([, words]) => words.length === 0)}>
        Answer
      </button>
      <button type="button" onClick={() => respond(request.id, deny('The user chose not to answer.'))}>
        Skip
      </button>
    </>
  );

  return (
    <RequestCard
      label="Questions"
      actions={actions}
      onSubmit={() => respond(request.id, answer(request, Object.fromEntries(answers)))}
    >
      {questions.map((question, index) => (
        <Choices
          key={index}
          question={question}
          reply={replies[index]!}
          onChange={(reply) => setReplies(replies.with(index, reply))}
        />
      ))}
    </RequestCard>
  );
}
