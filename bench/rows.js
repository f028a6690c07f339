// What the benchmark measures. Each row compares two series of samples, and names the ratio that it aims for.
// A series is a script of samples/ and its arguments. `samples` is for a row that repeats its work within one sample.

const versus = (title, target, script, work, amount = '') => ({
  title,
  target,
  series: ['rxclaude', 'official'].map((contender) => [script, work, contender, amount]),
});

/** For a row whose target lies within the spread of a few samples. */
const close = (row) => ({ ...row, samples: 21 });

const sealed = (title, setUp) => ({ ...versus(title, 4, 'versus', 'sealed', setUp), isRate: true, samples: 1 });

const warm = (title, work, target = 0.4) => ({
  title,
  target,
  series: [1, 0].map((size) => ['warm', work, size]),
  samples: 1,
  needsRedis: work === 'job',
});

const growing = (title, work, usual, script = 'scaling') => ({
  title: `${title}, of ${usual.toLocaleString('en')}`,
  target: 1.5,
  series: [usual * 10, usual].map((amount) => [script, work, amount]),
  samples: 1,
  needsRedis: work === 'jobs',
});

/** 8 runs of five requests, which cost $0.12 in all. */
const batch = (title, work, capUsd = 120) => ({
  title,
  target: work === 'into' ? undefined : 1.1,
  series: [
    ['budget', work, capUsd],
    ['budget', work],
  ],
  samples: 1,
});

const heap = (title, work, amount) => ({ title, series: [['scaling', work, amount]], samples: 1 });

export const TABLES = [
  {
    heads: ['beside the official SDK', 'rxclaude', 'official'],
    rows: {
      sealed: sealed('sealed queries a second', 'plain'),
      sealedSchema: sealed('the same with a schema', 'schema'),
      sealedTool: sealed('the same with a call of a host tool', 'tool'),
      cold: close(versus('ms to first text, cold', 1.05, 'versus', 'cold')),
      fromStart: close(versus("ms from Node's start to first text", 1.15, 'versus', 'fromStart')),
      stop: versus('ms from a stop to the process being gone', 0.05, 'versus', 'stop'),
      loop: close(versus('ms for a 50-step tool loop', 1.05, 'versus', 'loop')),
      loopHooked: close({
        title: "the same, with the go-ahead's hooks on its side too",
        series: ['rxclaude', 'official-hooked'].map((contender) => ['versus', 'loop', contender]),
      }),
      deltas: versus('ms of host CPU for 500,000 text deltas', 0.5, 'versus', 'deltas', 500_000),
      line: close(versus('ms of host CPU for one line of 50 MB', 1, 'versus', 'line', 50)),
      longLine: versus('the same for 200 MB', 1, 'versus', 'line', 200),
      list: versus('ms to list 500 sessions of 1 MB', 0.5, 'disk', 'list'),
      page: versus('ms to list the latest 20 of them', 0.5, 'disk', 'list', 20),
      transcript: versus('ms to read a transcript of 50 MB', 1, 'disk', 'read'),
    },
  },
  {
    heads: ['ms to first text', '`warm: 1`', 'cold'],
    rows: {
      warm: warm("a query with the client's options", 'plain', 0.3),
      warmRepository: warm('the same in a git repository', 'repository'),
      warmPrompt: warm('with its own system prompt', 'prompt'),
      warmSchema: warm('with its own schema', 'schema'),
      warmTools: warm('with its own host tool', 'tools'),
      warmBudget: warm('with its own budget', 'budget'),
      warmCwd: warm('with its own folder', 'cwd'),
      warmSession: warm('a new session', 'session'),
      warmReopened: warm('a session opened by its id', 'reopened'),
      warmJob: warm('a fleet job', 'job'),
    },
  },
  {
    heads: ['ms to first text', 'beside them', 'alone'],
    rows: {
      waiting: {
        title: 'a query, while 200 sessions wait for approval',
        series: [200, 0].map((count) => ['waiting', count]),
        samples: 1,
      },
    },
  },
  {
    heads: ['µs of host CPU for', 'at ten times the size', 'at that size'],
    rows: {
      reducer: growing('a delta in `toConversation`, after messages', 'reducer', 200),
      wire: growing('a delta from a session to its SSE bytes, after messages', 'wire', 200),
      sessions: growing('a delta, among sessions that stream at once', 'sessions', 4),
      queries: growing('a query that waits for a slot, on the fake', 'queries', 200),
      steps: growing('a tool call in one turn, on the fake', 'steps', 200),
      manySessions: growing('an open session, on the fake', 'manySessions', 200),
      longSession: growing('a turn of a session', 'longSession', 100),
      stored: growing('a turn of a session with a store', 'stored', 100),
      queue: growing("a prompt in a session's queue", 'queue', 100),
      duplex: growing("a prompt in a duplex run's queue", 'duplex', 100),
      port: growing('a turn that is followed over a port', 'port', 200),
      jobs: growing('a queued fleet job', 'jobs', 50, 'adapters'),
      command: growing('a delta that the command prints, in wall time', 'command', 20_000, 'adapters'),
    },
  },
  {
    heads: ['ms for 8 runs', 'under a cap', 'with no budget'],
    rows: {
      farFromCap: batch('the cap is 1,000 times their cost', 'far'),
      stuckRun: batch('the same beside a run that is stuck', 'stuck'),
      intoCap: batch('they run into a cap of $0.10, one request at a time', 'into', 0.1),
    },
  },
  {
    heads: ['MB of heap gained', 'rxclaude'],
    rows: {
      events: heap('over 1,000,000 events', 'events', 1_000_000),
      turns: heap('over 1,000 turns, beyond the `Conversation`', 'turns', 1000),
    },
  },
];
