import type { ModelMessage, ModelRequest } from 'rxclaude/testing';

type ToolResult = ModelRequest['toolResults'][number] | undefined;

const BUG = `  for (const item of items) {
    cents += item.price;
  }`;

const FIX = `  for (const { price, quantity = 1 } of items) {
    cents += price * quantity;
  }`;

const FIXED = `The test passes now.

| cart | before | after |
| --- | --: | --: |
| 3 × $2.50 | $2.50 | **$7.50** |
| $2.50, no quantity | $2.50 | $2.50 |`;

const TOUR = `## A shopping cart, in two files

1. **\`cart.mjs\`** exports \`total(items)\`, which adds up a cart in cents.
2. **\`cart.test.mjs\`** checks it with Node's own test runner.

\`\`\`js
total([{ price: 250, quantity: 3 }]); // should be 750
\`\`\`

Prices are whole cents, so no sum is ever off by a rounding error. Nothing here knows about tax, discounts or currencies yet.

> Reload the page while I write, or open it in a second tab: the turn belongs to the server, and goes on. Only **Stop** ends it.`;

const DISCOUNT = {
  question: 'How should a discount work?',
  header: 'Discount',
  multiSelect: false,
  options: [
    { label: 'Percentage', description: 'Such as 10% off the whole cart' },
    { label: 'Fixed amount', description: 'Such as $5 off, never below zero' },
  ],
};

function fixTheTest(file_path: string, result: ToolResult): ModelMessage {
  if (!result) {
    return {
      thinking: 'The test expects 750 for three items at 250, so the quantity is the first thing to check.',
      tools: [{ name: 'Read', input: { file_path } }],
    };
  }
  if (result.isError) return { text: 'That call did not go through, so I am stopping here.' };
  if (result.text.includes('cents += item.price')) {
    return {
      text: '`total()` adds each price **once**, whatever the quantity. This fixes it:',
      tools: [{ name: 'Edit', input: { file_path, old_string: BUG, new_string: FIX } }],
    };
  }
  if (result.text.includes('counts quantities')) return { text: FIXED };
  return {
    text: 'Now the test, to be sure.',
    tools: [{ name: 'Bash', input: { command: 'node --test --test-reporter=spec', description: 'Run the tests' } }],
  };
}

function addDiscounts(result: ToolResult): ModelMessage {
  if (!result)
    return { text: 'One thing first.', tools: [{ name: 'AskUserQuestion', input: { questions: [DISCOUNT] } }] };
  const choice = /"="([^"]*)"/.exec(result.text)?.[1];
  return { text: choice ? `**${choice}** it is. A real model would start on it now.` : 'No discounts, then.' };
}

const REVIEW = `I read cart.mjs line by line. ${'Nothing stands out on this line. '.repeat(12)}It is fit to ship.`;

const todo = (subject: string) => ({ name: 'TaskCreate', input: { subject, description: subject } });
const mark = (taskId: string, status: string) => ({ name: 'TaskUpdate', input: { taskId, status } });

function getReadyToShip(results: ModelRequest['toolResults']): ModelMessage {
  if (results.length === 0) return { tools: [todo('Start a review'), todo('Build the bundle')] };
  if (results.some(({ isError }) => isError)) return { text: 'That call did not go through, so I am stopping here.' };
  const [review, build] = results.flatMap(({ text }) => /Task #(\d+) created/.exec(text)?.[1] ?? []);
  if (review && build) {
    const reviewer = { description: 'Review the cart', prompt: 'Review cart.mjs', run_in_background: true };
    return {
      text: 'A subagent reviews the code while I build it.',
      tools: [
        { name: 'Agent', input: reviewer },
        mark(review, 'completed'),
        mark(build, 'in_progress'),
        { name: 'Bash', input: { command: 'node build.mjs', description: 'Build the bundle' } },
      ],
    };
  }
  const ids = results.flatMap(({ text }) => /^Updated task #(\d+)/.exec(text)?.[1] ?? []);
  const started = ids.length > 1 && String(Math.max(...ids.map(Number)));
  return started ? { tools: [mark(started, 'completed')] } : { text: 'The build is done.' };
}

/** How the library begins what it tells the model, such as that a call was put off for a restart. */
const NOTE = '<rxclaude-note>';

/** Answers the prompts that the empty page suggests. */
export const demoScript =
  (cartPath: string) =>
  ({ prompts, toolResults, body }: ModelRequest): ModelMessage => {
    const [result] = toolResults;
    const wordDelayMs = 35;
    // After a stop, the CLI sends the stopped prompt and the new one as one message.
    const lines = prompts.flatMap((prompt) => prompt.split('\n'));
    const asked = lines.findLast((line) => !line.startsWith(NOTE)) ?? '';
    const messages = body.messages as { content: { id: string; name: string; input: object }[] }[];
    const putOff = toolResults.flatMap(({ id, text }) => (text.startsWith(NOTE) ? id : []));
    if (putOff.length > 0)
      return { tools: messages.flatMap(({ content }) => content).filter(({ id }) => putOff.includes(id)) };
    const isNotified = !result && JSON.stringify(messages.at(-1)).includes('<task-notification>');
    if (isNotified) return { wordDelayMs, text: 'The review is over.' };
    if (asked === 'Review cart.mjs') return { wordDelayMs: 300, text: REVIEW };
    if (/ship/i.test(asked)) return { wordDelayMs, ...getReadyToShip(toolResults) };
    if (/fix|test/i.test(asked)) return { wordDelayMs, ...fixTheTest(cartPath, result) };
    if (/discount/i.test(asked)) return { wordDelayMs, ...addDiscounts(result) };
    if (/explain|project/i.test(asked)) return { wordDelayMs: 90, text: TOUR };
    return {
      wordDelayMs,
      text: 'I am a script, and know only how to **fix the test**, **get ready to ship**, **add discounts** and **explain the project**. Start with `--live` for the real model.',
    };
  };
