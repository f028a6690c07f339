import { allow, deny, handlePermissions, type PermissionPolicy } from 'rxclaude/operators';
import { delay, EMPTY, map, merge, NEVER, takeWhile, tap } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having, marbles } from './support/marbles.js';
import { PendingPermission } from '../src/events/pending-permission.js';

const values = { y: allow(), n: deny() };

// prettier-ignore
test('mirrors the source and answers each request', async () => {
  const timelines = marbles(({ cold, expectObservable, expectSubscriptions, showSource, shown }) => {
    const [edit, bash] = [build.livePermission('Edit'), build.livePermission('Bash')];
    const events = { t: build.text('Done'), e: edit.request, b: bash.request };
    const source$ = cold('-e-b---t-|', events);
    const policy: PermissionPolicy = ({ toolName }) => (toolName === 'Edit' ? allow() : cold('--n', values));
    showSource(source$);
    expectObservable(shown(source$.pipe(handlePermissions(policy)))).toBe('-e-b---t-|', events);
    expectObservable(shown(merge(edit.decision$, bash.decision$, NEVER), 'to the CLI')).toBe('-y---n', values);
    expectSubscriptions(source$.subscriptions).toBe('^--------!');
  });
  await expectDiagram('handlePermissions(policy)', timelines);
});

test.each<[string, PermissionPolicy]>([
  ['throws', () => JSON.parse('{')],
  ['stays empty', () => EMPTY],
  ['gives something else', () => true as never],
])('denies when the policy %s', (_, policy) => {
  marbles(({ cold, expectObservable }) => {
    const { request: r, decision$ } = build.livePermission('Bash');
    expectObservable(cold('-r-|', { r }).pipe(handlePermissions(policy))).toBe('-r-|', { r });
    expectObservable(decision$).toBe('-(d|)', { d: having({ behavior: 'deny' }) });
  });
});

// prettier-ignore
test.each([
  ['the request is withdrawn', '-r-----|', '^',    3],
  ['the source completes',     '-r-|',     '^',    9],
  ['the subscriber leaves',    '-r-----|', '^--!', 9],
])('unsubscribes a policy that is still deciding when %s', (_, source, subscriber, withdrawnAt) => {
  marbles(({ at, cold, expectObservable, expectSubscriptions }) => {
    const { request: r, decision$, withdraw } = build.livePermission('Bash');
    const answer$ = cold('----y', values);
    at(withdrawnAt, withdraw);
    const output$ = cold(source, { r }).pipe(handlePermissions(() => answer$));
    expectObservable(output$, subscriber).toBe(subscriber === '^' ? source : '-r', { r });
    expectSubscriptions(answer$.subscriptions).toBe('-^-!');
    expectObservable(decision$).toBe(`${withdrawnAt}ms |`);
  });
});

test('lets the first of two decide, though it is the slower', () => {
  const second = vi.fn(() => allow());
  marbles(({ cold, expectObservable }) => {
    const { request: r, decision$ } = build.livePermission('Bash');
    const first = () => cold('--n', values);
    const output$ = cold('-r---|', { r }).pipe(handlePermissions(first), handlePermissions(second));
    expectObservable(output$).toBe('-r---|', { r });
    expectObservable(decision$).toBe('---(n|)', values);
  });
  expect(second).not.toHaveBeenCalled();
});

test('answers a copy of the request', () => {
  marbles(({ cold, expectObservable }) => {
    const { request: r, decision$ } = build.livePermission('Bash');
    const copies$ = cold('-r-|', { r }).pipe(map((event) => structuredClone(event)));
    expectObservable(copies$.pipe(handlePermissions(() => allow()))).toBe('-r-|', { r });
    expectObservable(decision$).toBe('-(y|)', values);
  });
});

test('allows nothing for a subscriber that leaves on seeing the request', () => {
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const { request: r, decision$ } = build.livePermission('Bash');
    const source$ = cold('-r---|', { r });
    const output$ = source$.pipe(
      handlePermissions(() => allow()),
      takeWhile(({ toolName }) => toolName !== 'Bash'),
    );
    expectObservable(output$).toBe('-|');
    expectObservable(decision$).toBe('');
    expectSubscriptions(source$.subscriptions).toBe('^!');
  });
});

test("errors, naming 'hold', when a request was denied before it came", () => {
  marbles(({ cold, expectObservable }) => {
    const output$ = cold('-r---|', { r: build.permissionRequest('Bash', {}, { id: 'missed' }) }).pipe(
      tap((request) => new PendingPermission(request, () => {}).denyUnlessClaimed()),
      map((request) => ({ ...request })),
      delay(1),
      handlePermissions(() => allow()),
    );
    expectObservable(output$).toBe('--#', {}, having({ message: expect.stringContaining(`'hold'`) }));
  });
});

// prettier-ignore
test('passes on a recorded request, which cannot be answered, and an error', () => {
  const policy = vi.fn(() => allow());
  check(handlePermissions(policy), { values: { r: build.permissionRequest('Bash') }, sourceError: build.error('crashed'),
    source: '-r-#',
    subs:   '^--!',
    output: '-r-#',
  });
  expect(policy).not.toHaveBeenCalled();
});
