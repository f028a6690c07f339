// The service. It keeps nothing of its own: the task, its queue and its approvals are in the stored conversation.
import { createInterface } from 'node:readline';
import { firstValueFrom } from 'rxjs';
import { allow, createClaude, ofType, turnResults } from 'rxclaude';

const claude = createClaude({ name: 'releases', tools: ['Bash'], allowedTools: ['Bash(sh build.sh)'] });

// It takes one task at a time, so there is at most one to take up.
const [id] = await claude.suspended();
const session = claude.session({ id });
if (id) console.log('Resuming.');
session.resume();

session.events$.pipe(ofType('permission_request')).subscribe(({ id, input }) => {
  console.log(`Waiting for approval ${id.slice(0, 8)}: ${String(input.command)}`);
});
session.events$.pipe(turnResults()).subscribe({
  next: ({ text }) => console.log(`Answer: ${text}`),
  error: ({ message }: Error) => console.log(message),
});

// A line stands for a user's request: `yes` approves, and anything else is a task.
const requests = createInterface(process.stdin).on('line', async (line) => {
  const [pending] = (await firstValueFrom(session.state$)).pendingPermissions;
  if (line !== 'yes') session.submit(line);
  else if (pending) session.respond(pending.id, allow());
});

process.once('SIGTERM', async () => {
  requests.close();
  const suspended = await claude.drain({ graceMs: 25_000 });
  console.log(`Drained, with ${suspended.length} suspended.`);
});
