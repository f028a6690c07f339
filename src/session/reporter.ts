import { roundUsd } from '../budget/usd.js';
import type { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent, CostEvent } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { Bookmark } from './bookmark.js';
import type { Turn } from './turn.js';

/** The CLI's last word on an attempt. */
export interface Closing {
  readonly result: ResultEvent;
  readonly cost: CostEvent;
}

/** Every turn ends with a `result`, also one that the CLI never finished. Its `failure` says why. */
const standInResult = (session_id: string): ResultEvent => ({
  type: 'result',
  subtype: 'error_during_execution',
  is_error: true,
  total_cost_usd: 0,
  session_id,
});

/** Tells a thread's owner, and each turn's own, what happens. */
export class Reporter {
  /** A run that is being stopped says nothing more, but for its last cost and the end of its approvals. */
  isSilent = false;
  #costUsd = 0;
  #toolsRan = false;
  #redact = (text: string): string => text;

  constructor(
    private readonly bookmark: Bookmark,
    private readonly newId: () => string,
    private readonly onEvent: (event: ClaudeEvent) => void,
  ) {}

  emit(event: ClaudeEvent, turn: Turn | undefined): void {
    if (event.type === 'cost') {
      this.#costUsd = roundUsd(this.#costUsd + event.deltaUsd);
      if (turn) turn.costUsd = roundUsd(turn.costUsd + event.deltaUsd);
    } else if (this.isSilent && event.type !== 'permission_settled') return;
    this.onEvent(event);
    if (turn?.request?.observer && turn.claims(event)) turn.request.observer.next(event);
  }

  announce(turn: Turn): void {
    if (turn.isAnnounced || !turn.request) return;
    turn.isAnnounced = true;
    this.emit({ type: 'prompt', id: turn.request.id, content: turn.request.message.content }, turn);
  }

  /** Takes note of a turn that is over, for the errors to come. */
  note({ toolsRun, connection }: Turn): void {
    this.#toolsRan ||= toolsRun > 0;
    if (connection) this.#redact = (text) => connection.redact(text);
  }

  /** Emits a turn's last cost and its result, and gives its error with all that is known about it. */
  conclude(turn: Turn, error: ClaudeError | undefined, closing: Closing | undefined): ClaudeError | undefined {
    const sessionId = this.bookmark.sessionId ?? '';
    this.announce(turn);
    if (closing || !this.isSilent) {
      const cost = closing?.cost ?? { type: 'cost', id: this.newId(), sessionId, deltaUsd: 0 };
      this.emit({ ...cost, final: !this.isSilent }, turn);
    }
    const failure = error && this.detailed(error).with({ costUsd: turn.costUsd, toolsRan: turn.toolsRun > 0 });
    const result = closing?.result ?? standInResult(sessionId);
    this.emit(failure ? { ...result, failure: failure.toJSON() } : result, turn);
    return failure;
  }

  /** An error with the books of the whole thread, and no credentials. */
  detailed(error: ClaudeError): ClaudeError {
    const { sessionId } = this.bookmark;
    return error.with({
      message: this.#redact(error.message),
      sessionId,
      costUsd: this.#costUsd,
      toolsRan: this.#toolsRan,
    });
  }
}
