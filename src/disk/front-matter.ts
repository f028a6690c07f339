/** A value as YAML for front matter. JSON is YAML, and can escape the three dashes at which the CLI would stop reading. */
export const toYaml = (value: unknown): string => JSON.stringify(value).replace(/(?<=--)-/g, '\\u002d');

/** The names in a list with commas or spaces between them. Those inside brackets, as in `Bash(git log)`, part nothing. */
export const namesIn = (list: string): string[] => list.match(/(?:\([^()]*\)|[^\s,])+/g) ?? [];
