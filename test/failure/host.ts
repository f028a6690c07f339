// A host for host-end.test.ts. Its argument names what it does.
import { lastValueFrom, NEVER } from 'rxjs';
import { createBudget, createClaude, result, type ClaudeError } from 'rxclaude';

const claude = createClaude({ allowedTools: ['Bash'], retry: { initialMs: 0 } });
const work = () => claude.ask('Work').then(({ text }) => console.log(text));
const handlers = () =>
  [...process.eventNames()].filter((name) => /^(SIG|uncaught|unhandled|exit|beforeExit)/.test(String(name)));

const scenes: Record<string, () => unknown> = {
  work,
  sealed: () => claude.ask('Work', { sealed: true, env: { ...process.env } }),
  throws: () => (process.stdin.once('data', () => JSON.parse('{')), work()),
  survives: () => (process.once('SIGINT', () => console.log('Ignored.')), work()),
  closes() {
    process.once('SIGINT', () => void claude.close());
    return work().catch((error: ClaudeError) => console.log(error.code));
  },
  pending() {
    // A budget that admits the prompt, and then leaves the go-ahead after the first tool pending.
    const meter = createBudget();
    let asked = 0;
    const admit = (kind: string) => (asked++ === 0 ? meter.admit(kind) : (console.log('Pending.'), NEVER));
    return claude.ask('Work', { budget: { ...meter, admit } });
  },
  async handlers() {
    const before = handlers();
    const report = () => console.log(handlers().filter((name) => !before.includes(name)));
    await claude.ask('Work', { hooks: { Stop: [{ hooks: [report] }] }, timeoutMs: 600_000 });
  },
  async idle() {
    const { text } = await lastValueFrom(claude.session().send('Work').pipe(result()));
    console.log(text);
  },
  kept: () =>
    createClaude({ sealed: true, env: { ...process.env } })
      .ask('Hi')
      .then(({ text }) => console.log(text)),
  warm: () =>
    createClaude({ warm: 1 })
      .ask('Work')
      .then(({ text }) => console.log(text)),
};

await scenes[process.argv[2]!]!();
