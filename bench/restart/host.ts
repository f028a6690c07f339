// The service that the restart soak kills. It keeps nothing of its own: commands come on stdin, and news goes to stdout.
import { createInterface } from 'node:readline';
import { concatAll, defer, delay, distinctUntilChanged, map, noop, repeat, share } from 'rxjs';
import { allow, createClaude, deny, ofType, type ClientOptions, type Conversation, type Session } from 'rxclaude';
import { redisSessionStore } from 'rxclaude/bullmq';

/** `submit` says when a prompt is stored. A request, or its answer, counts as stored once it has shown for this long. */
const RECEIPT_MS = 250;

export interface HostSetUp {
  readonly options: ClientOptions;
  readonly graceMs: number;
  readonly redisUrl: string | undefined;
}

export type HostCommand = { readonly sessionId: string } & (
  | { readonly type: 'open' | 'close' }
  | { readonly type: 'submit'; readonly id: string; readonly when: 'next-turn' | 'next-step' }
  | { readonly type: 'respond'; readonly id: string; readonly isAllowed: boolean }
);

export type View = ReturnType<typeof viewOf>;

export type HostNews =
  | { readonly type: 'view' | 'receipt'; readonly sessionId: string; readonly view: View }
  | { readonly type: 'stored'; readonly sessionId: string; readonly id: string }
  | { readonly type: 'cost'; readonly sessionId: string; readonly id: string; readonly deltaUsd: number };

function viewOf({ status, error, messages, queued, pendingPermissions }: Conversation) {
  const texts = messages.map(({ parts }) => parts.map((part) => (part.type === 'text' ? part.text : '')).join(''));
  const prompts = [...texts, ...queued.map(({ content }) => content)].join(' ').matchAll(/Please do ([\w-]+)/g);
  return {
    status,
    error: error?.message,
    prompts: [...prompts].map(([, id]) => id!),
    requests: pendingPermissions.map(({ id, input }) => ({ id, command: String(input.command) })),
    answer: status === 'idle' && queued.length === 0 ? texts.at(-1) : undefined,
  };
}

const { options, graceMs, redisUrl } = JSON.parse(process.argv[2]!) as HostSetUp;
const sessionStore = redisUrl ? redisSessionStore({ connection: redisUrl, leaseMs: 3000 }) : undefined;
const claude = createClaude({ ...options, sessionStore });
const sessions = new Map<string, Session>();
const tell = (news: HostNews): void => console.log(JSON.stringify(news));

function open(sessionId: string): Session {
  const session = claude.session({ id: sessionId });
  if (sessions.get(sessionId) === session) return session;
  sessions.set(sessionId, session);
  const view$ = session.state$.pipe(
    map(viewOf),
    distinctUntilChanged((a, b) => JSON.stringify(a) === JSON.stringify(b)),
    share(),
  );
  view$.subscribe((view) => tell({ type: 'view', sessionId, view }));
  view$.pipe(delay(RECEIPT_MS)).subscribe((view) => tell({ type: 'receipt', sessionId, view }));
  return session;
}

function obey(command: HostCommand): void {
  const session = open(command.sessionId);
  if (command.type === 'submit') {
    const { sessionId, id, when } = command;
    // One that is turned away gets no receipt, and is sent again.
    session.submit(`Please do ${id}.`, { id, when }).then(() => tell({ type: 'stored', sessionId, id }), noop);
  }
  if (command.type === 'respond') session.respond(command.id, command.isAllowed ? allow() : deny('Not this one.'));
  if (command.type === 'close') void session.close();
}

claude.events$.pipe(ofType('cost')).subscribe(tell);
const commands = createInterface(process.stdin).on('line', (line) => obey(JSON.parse(line) as HostCommand));
// A store's lock outlives a host that was killed, so one look at the start would miss that host's conversations.
const resuming = defer(() => claude.suspended())
  .pipe(concatAll(), repeat({ delay: 500 }))
  .subscribe((id) => open(id).resume());

process.once('SIGTERM', async () => {
  commands.removeAllListeners('line');
  resuming.unsubscribe();
  await claude.drain({ graceMs });
  await sessionStore?.close();
  process.exit();
});
