// Suggests how a sentence goes on. It types one itself, with a pause in which a suggestion starts and is cut off.
// A run that is cut off emits nothing more, so a budget with no cap adds up what they all cost.
//
//   npx tsx examples/type-ahead/main.ts          on a scripted model
//   npx tsx examples/type-ahead/main.ts --live   on your own account
import { parseArgs } from 'node:util';
import { concat, defer, filter, first, ignoreElements, lastValueFrom, of, Subject, tap } from 'rxjs';
import { createBudget, createClaude } from 'rxclaude';
import { scripted } from '../support/rehearsal.js';
import { suggest } from './suggest.js';

const { live } = parseArgs({ options: { live: { type: 'boolean' } } }).values;

const script = ({ prompt }: { prompt: string }) => ({
  text: prompt.endsWith('late') ? 'because of the rain.' : 'leaves at noon from platform four.',
  wordDelayMs: 100,
});
await using model = live ? undefined : await scripted(script);
const meter = createBudget();
await using claude = createClaude({ model: 'haiku', budget: meter, ...model?.options });

const shown$ = new Subject<string>();
const firstWord$ = defer(() => shown$.pipe(first(), ignoreElements()));
const drafts$ = concat(of('The', 'The train'), firstWord$, of('The train is', 'The train is late'));

await lastValueFrom(
  drafts$.pipe(
    tap((draft) => console.log(draft)),
    suggest(claude),
    filter(Boolean),
    tap((suggestion) => console.log(`  … ${suggestion}`)),
    tap(shown$),
  ),
);

// The cost of a stopped run arrives a moment after the stop, and closing waits for it.
await claude.close();
console.log(`Cost, with the suggestion that was cut off: $${meter.spentUsd.toFixed(4)}`);
