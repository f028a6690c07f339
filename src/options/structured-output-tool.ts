/** The tool that the CLI adds for a schema. Its call is the answer, and no work. */
export const STRUCTURED_OUTPUT = 'StructuredOutput';
