// One sample of how rxclaude scales, in a process of its own: node --expose-gc scaling.js WORK AMOUNT.
import assert from 'node:assert/strict';
import { setImmediate as nextTask } from 'node:timers/promises';
import { count, firstValueFrom, lastValueFrom, Subject, tap } from 'rxjs';
import { createClaude, textDeltas, toConversation } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { serveSession } from 'rxclaude/web';

const [work, given] = process.argv.slice(2);
const amount = Number(given);
const standIn = () => createClaude({ binary: process.env.BENCH_STAND_IN, maxProcesses: 32 });
const heapMb = () => (globalThis.gc(), process.memoryUsage().heapUsed / 2 ** 20);

async function cpuMicrosOf(task) {
  const start = process.cpuUsage();
  await task();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

const WORK = {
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
    const talk = async (turns) => {
      for (let turn = 0; turn < turns; turn++) await lastValueFrom(session.send('deltas 10'));
    };
    await talk(200);
    const before = heapMb();
    await talk(amount);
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
