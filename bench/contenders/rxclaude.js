import { createClaude } from 'rxclaude';

export function connect({ binary, model, cwd, warm }) {
  const claude = createClaude({ binary, model, cwd, warm });
  return (prompt, onEvent) => {
    let subscription;
    const done = new Promise((complete, error) => {
      subscription = claude.query(prompt).subscribe({ next: onEvent, error, complete });
    });
    return { done, stop: () => subscription.unsubscribe() };
  };
}
