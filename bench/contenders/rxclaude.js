import { createClaude, defineTool } from 'rxclaude';

export function connect({ binary, model, cwd }) {
  const claude = createClaude({ binary, model, cwd });
  return (prompt, onEvent) => {
    let subscription;
    const done = new Promise((complete, error) => {
      subscription = claude.query(prompt).subscribe({ next: onEvent, error, complete });
    });
    return { done, stop: () => subscription.unsubscribe() };
  };
}

/** Gives a function that asks a plain model one question. */
export function sealed({ binary, model }, { schema, tool }) {
  // A sealed run inherits no key.
  const claude = createClaude({ binary, model, sealed: true, env: { ...process.env } });
  return async (prompt) => {
    const hostTools = tool && [defineTool(tool)];
    const { text, output } = await claude.ask(prompt, { schema, hostTools });
    return output ?? text;
  };
}
