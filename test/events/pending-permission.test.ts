import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { allow, handlePermissions, type PermissionRequest } from 'rxclaude/operators';
import { of } from 'rxjs';
import { expect, test, vi } from 'vitest';
import { PendingPermission } from '../../src/events/pending-permission.js';
import { build } from '../../src/testing/builders/index.js';

function pending(id: string, fields: Partial<PermissionRequest> = {}) {
  const onSettled = vi.fn();
  const request = build.permissionRequest('Bash', {}, { id, ...fields });
  return { request, onSettled, permission: new PendingPermission(request, onSettled) };
}

const allowAll = (request: PermissionRequest, operator = handlePermissions) =>
  of(request)
    .pipe(operator(() => allow()))
    .subscribe();

test('says whether a policy or the default denial decided', () => {
  const [handled, forgotten] = [pending('handled'), pending('forgotten')];
  allowAll(handled.request);
  handled.permission.denyUnlessClaimed();
  forgotten.permission.denyUnlessClaimed();
  expect(handled.onSettled.mock.calls).toEqual([[allow(), 'policy']]);
  expect(forgotten.onSettled.mock.calls).toMatchObject([[{ behavior: 'deny' }, 'default']]);
});

test("a copy of one run's request never answers another run's of the same id", () => {
  const [a, b] = [pending('same', { runId: 'a' }), pending('same', { runId: 'b' })];
  allowAll({ ...a.request });
  allowAll({ ...a.request });
  expect([a.onSettled.mock.calls.length, b.onSettled.mock.calls.length]).toEqual([1, 0]);
});

test('a second copy of the package answers a copy of the event', async () => {
  const { request, onSettled } = pending('shared');
  vi.resetModules();
  const other = await import('../../src/operators/handle-permissions.js');
  expect(other.handlePermissions).not.toBe(handlePermissions);
  allowAll({ ...request }, other.handlePermissions);
  expect(onSettled).toHaveBeenCalledOnce();
});

test('a request that is never settled does not keep its owner alive', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const dropped = new WeakRef(new PendingPermission(build.permissionRequest('Bash'), () => {}));
  await setImmediate();
  collect();
  expect(dropped.deref()).toBeUndefined();
});
