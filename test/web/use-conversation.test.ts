import { act, createElement, StrictMode } from 'react';
import { renderToString } from 'react-dom/server';
import { useConversation } from 'rxclaude/react';
import { build } from 'rxclaude/testing';
import { expect, test, vi } from 'vitest';
import { outline } from '../conversation/support.js';
import { newRoot } from './react-root.js';
import { served } from './support.js';

vi.stubGlobal('IS_REACT_ACT_ENVIRONMENT', true);

function probe() {
  const seen: { lines?: string[] | undefined } = {};
  function Probe({ session }: { session: Parameters<typeof useConversation>[0] }) {
    const conversation = useConversation(session);
    seen.lines = conversation && outline(conversation);
    return null;
  }
  return { seen, on: (session: any) => createElement(StrictMode, null, createElement(Probe, { session })) };
}

test('follows a session, then another, and lets go of each', async () => {
  const [first, second] = [served([build.prompt('One')]), served([build.prompt('Two')])];
  const { seen, on } = probe();
  const root = newRoot();
  await act(async () => root.render(on(first.session)));
  await act(async () => first.emit(build.textDelta('Hi')));
  expect(seen.lines).toEqual(['user: One', 'assistant: Hi']);
  await act(async () => root.render(on(second.session)));
  expect([seen.lines, first.session.state$.observed]).toEqual([['user: Two'], false]);
  await act(async () => root.unmount());
  expect(second.session.state$.observed).toBe(false);
});

test("throws the session's error in render, for a boundary to catch", async () => {
  const { session } = served();
  await act(async () => newRoot().render(probe().on(session)));
  await expect(async () => act(async () => session.state$.error(build.error('auth')))).rejects.toMatchObject({
    code: 'auth',
  });
});

test('connects to nothing while a server renders', () => {
  const { session } = served([build.prompt('One')]);
  const { seen, on } = probe();
  renderToString(on(session));
  expect([seen.lines, session.state$.observed]).toEqual([undefined, false]);
});
