// The seeded part of the restart soak: what each user asks for, and when each host ends.
import fc from 'fast-check';

/** A command that adds its name to a log. */
export interface Call {
  readonly name: string;
  /** `none` is for a call that a rule allows. */
  readonly answer: 'none' | 'allow' | 'deny';
  /** How long its user takes to answer. */
  readonly thinkMs: number;
  readonly command: string;
}

export interface Prompt {
  readonly id: string;
  readonly when: 'next-turn' | 'next-step';
  /** It is sent once the model has had this many requests for its task. */
  readonly afterRequests: number;
  /** The calls of each of the model's messages. */
  readonly steps: readonly (readonly Call[])[];
}

export interface Ending {
  /** `cut` is a drain with no grace. */
  readonly how: 'kill' | 'drain' | 'cut';
  /** It comes `delayMs` after the model has had this many requests from that host. */
  readonly afterRequests: number;
  readonly delayMs: number;
}

const call = fc.record({
  answer: fc.constantFrom('none', 'none', 'allow', 'allow', 'deny'),
  thinkMs: fc.constantFrom(0, 100, 400, 1500),
  seconds: fc.constantFrom(0, 0, 0.2),
});

const steps = (maxLength: number) =>
  fc.array(fc.array(call, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength });

const laterPrompt = fc.record({
  when: fc.constantFrom('next-step', 'next-step', 'next-turn'),
  afterRequests: fc.nat(2),
  steps: steps(1),
});

const ending = fc.record({
  how: fc.constantFrom('kill', 'kill', 'drain', 'cut'),
  afterRequests: fc.integer({ min: 1, max: 16 }),
  delayMs: fc.nat(300),
});

/** Each task is the prompts of one conversation. */
export function planTasks(count: number, seed: number): Prompt[][] {
  const task = fc.tuple(steps(2), fc.array(laterPrompt, { maxLength: 2 }));
  return fc.sample(fc.noBias(task), { numRuns: count, seed }).map(([first, later], number) =>
    [{ when: 'next-turn' as const, afterRequests: 0, steps: first }, ...later].map((prompt, index) => {
      const id = `task${number}-prompt${index}`;
      const named = prompt.steps.map((calls, step) =>
        calls.map(({ seconds, ...rest }, place) => {
          const name = `${id}-call${step}${place}`;
          return { ...rest, name, command: `./${rest.answer === 'none' ? 'free' : 'guarded'} ${name} ${seconds}` };
        }),
      );
      return { ...prompt, id, steps: named };
    }),
  );
}

export const planEndings = (count: number, seed: number): Ending[] =>
  fc.sample(fc.noBias(ending), { numRuns: count, seed });
