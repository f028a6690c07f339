// Where the library keeps the state of a conversation that has work left.

/** Beside the transcript, after the conversation's id. */
export const JOURNAL_SUFFIX = '.rxclaude';

/** In a store, under a project of the library's own, so that one listing finds them all. */
export const journalKey = (sessionId: string): { projectKey: string; sessionId: string } => ({
  projectKey: 'rxclaude',
  sessionId,
});
