/** Starts what the library itself says to the model, which is no part of the conversation that a user sees. */
export const NOTE_MARK = '<rxclaude-note>';
