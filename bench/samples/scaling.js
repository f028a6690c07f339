// One sample of how rxclaude scales, in a process of its own: node --expose-gc scaling.js WORK AMOUNT.
import assert from 'node:assert/strict';
import { MessageChannel } from 'node:worker_threads';
import { setImmediate as nextTask } from 'node:timers/promises';
import { count, filter, firstValueFrom, lastValueFrom, map, range, Subject, tap } from 'rxjs';
import { createClaude, textDeltas, toConversation } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { connectSession, servePort, serveSession } from 'rxclaude/web';

const [work, given] = process.argv.slice(2);
const amount = Number(given);
const standIn = () => createClaude({ binary: process.env.BENCH_STAND_IN, maxProcesses: 40 });
const heapMb = () => (globalThis.gc(), process.memoryUsage().heapUsed / 2 ** 20);

async function cpuMicrosOf(task) {
  const start = process.cpuUsage();
  await task();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

const answering = (options) => fakeClaude((prompt) => [build.text(prompt), build.result()], options);
const stateWhen = (session, fits) => firstValueFrom(session.state$.pipe(filter(fits)));

/** Microseconds for each of `amount` things, after a small round that warms the compiler. */
async function microsEach(work) {
  await work(Math.min(amount, 100));
  return (await cpuMicrosOf(() => work(amount))) / amount;
}

/** A `SessionStore` in memory. */
function memoryStore() {
  const parts = new Map();
  const nameOf = ({ projectKey, sessionId, subpath }) => [projectKey, sessionId, subpath].join();
  return {
    async append(key, entries) {
      if (!parts.has(nameOf(key))) parts.set(nameOf(key), []);
      parts.get(nameOf(key)).push(...entries);
    },
    load: async (key) => parts.get(nameOf(key)) ?? null,
  };
}

async function talk(session, turns) {
  for (let turn = 0; turn < turns; turn++) await lastValueFrom(session.send('deltas 1'));
  await session.close();
}

const WORK = {
  /** Queries that are all made at once, and wait for four slots. */
  queries: () =>
    microsEach((queries) => {
      const claude = fakeClaude(() => Promise.resolve([build.text('Hi'), build.result()]), { maxProcesses: 4 });
      return Promise.all(Array.from({ length: queries }, () => claude.ask('Hi')));
    }),

  /** Prompts that are all submitted at once to one session. */
  queue: () =>
    microsEach(async (prompts) => {
      const session = standIn().session();
      for (let prompt = 0; prompt < prompts; prompt++) session.submit('deltas 1');
      await stateWhen(session, ({ turns }) => turns.length === prompts);
      await session.close();
    }),

  duplex: () => microsEach((prompts) => lastValueFrom(standIn().duplex(range(prompts).pipe(map(() => 'deltas 1'))))),

  /** Turns of one session, one after another, with its journal on disk or in a store. */
  longSession: () => microsEach((turns) => talk(standIn().session(), turns)),
  stored: () => microsEach((turns) => talk(standIn().session({ sessionStore: memoryStore() }), turns)),

  /** Sessions that each have one turn, and then stay open, on the default 16 slots. */
  manySessions: () =>
    microsEach(async (sessions) => {
      const claude = answering();
      await Promise.all(Array.from({ length: sessions }, () => lastValueFrom(claude.session().send('Hi'))));
      await claude.close();
    }),

  /** Tool calls in one turn. */
  steps: () =>
    microsEach((steps) => fakeClaude(Array.from({ length: steps }, () => build.toolUse('Read', {}))).ask('Go')),

  /** Turns of a session that a page follows over a `MessagePort`. */
  port: () =>
    microsEach(async (turns) => {
      const session = answering().session();
      const { port1, port2 } = new MessageChannel();
      servePort(session, port1);
      const remote = connectSession(port2);
      const watching = remote.state$.subscribe();
      for (let turn = 1; turn <= turns; turn++) {
        session.submit('Hi');
        await stateWhen(remote, (state) => state.turns.length === turn);
      }
      watching.unsubscribe();
      await session.close();
      port1.close();
    }),

  /** Microseconds per delta, in a conversation of this many messages. */
  async reducer() {
    const events$ = new Subject();
    let last;
    events$.pipe(toConversation()).subscribe((conversation) => (last = conversation));
    for (let turn = 0; turn < amount / 2; turn++) {
      for (const event of [build.prompt(`Ask ${turn}`), build.text(`Say ${turn}`), build.result()]) events$.next(event);
    }
    events$.next(build.prompt('Last'));
    const delta = build.textDelta('a word ');
    const micros = await cpuMicrosOf(() => Array.from({ length: 200_000 }, () => events$.next(delta)));
    assert.equal(last.messages.length, amount + 2);
    return micros / 200_000;
  },

  /** Microseconds per delta from the CLI to the SSE bytes, for a client that reads each one. */
  async wire() {
    const live$ = new Subject();
    const session = fakeClaude((prompt) =>
      prompt === 'Last' ? live$ : [build.text(prompt), build.result()],
    ).session();
    for (let turn = 0; turn < amount / 2; turn++) session.submit(`Ask ${turn}`);
    session.submit('Last');
    const response = await serveSession(session)(
      new Request('http://localhost/', { headers: { accept: 'text/event-stream' } }),
    );
    let chunks = 0;
    void response.body.pipeTo(new WritableStream({ write: () => void chunks++ }));
    const delta = build.textDelta('a word ');
    const stream = async (deltas) => {
      for (let sent = 0; sent < deltas; sent++) await nextTask(live$.next(delta));
    };
    await stream(5000);
    const micros = await cpuMicrosOf(() => stream(20_000));
    assert.ok(chunks > 20_000);
    await session.close();
    return micros / 20_000;
  },

  /** Megabytes of heap gained between the 100,000th event and the last. */
  async events() {
    const marks = [];
    let seen = 0;
    const mark = () => (++seen === 100_000 || seen === amount) && marks.push(heapMb());
    await lastValueFrom(standIn().query(`deltas ${amount}`).pipe(textDeltas(), tap(mark)));
    return marks[1] - marks[0];
  },

  /** Megabytes of heap gained over this many turns, beyond what a copy of their `Conversation` takes. */
  async turns() {
    const session = standIn().session();
    const go = async (turns) => {
      for (let turn = 0; turn < turns; turn++) await lastValueFrom(session.send('deltas 10'));
    };
    await go(200);
    const before = heapMb();
    await go(amount);
    const state = await firstValueFrom(session.state$);
    const after = heapMb();
    const copy = structuredClone({ messages: state.messages.slice(400), turns: state.turns.slice(200) });
    const conversation = heapMb() - after;
    assert.equal(copy.turns.length, amount);
    await session.close();
    return after - before - conversation;
  },

  /** Microseconds per event, with 640,000 events spread over this many sessions. */
  async sessions() {
    const claude = standIn();
    const sessions = Array.from({ length: amount }, () => claude.session());
    const sendAll = (deltas) =>
      Promise.all(
        sessions.map((session) => lastValueFrom(session.send(`deltas ${deltas}`).pipe(textDeltas(), count()))),
      );
    await sendAll(1);
    const micros = await cpuMicrosOf(async () => assert.equal((await sendAll(640_000 / amount))[0], 640_000 / amount));
    await claude.close();
    return micros / 640_000;
  },
};

console.log(await WORK[work]());
