/** What every event of a run has. */
export interface RunEvent {
  /** One for each subscription to a query or a duplex run, and one for each session. Old recordings have none. */
  runId?: string | undefined;
}
