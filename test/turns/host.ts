// A host that suspending.test.ts kills. It prints the id of its first pending approval.
import { first } from 'rxjs';
import { allow, createClaude } from 'rxclaude';

const [scene, id] = process.argv.slice(2);
const session = createClaude({ model: 'claude-sonnet-4-6' }).session({ id });

if (scene === 'submit') {
  session.submit('Work', { id: 'first' });
  session.submit('Then this', { id: 'second' });
}
session.state$.pipe(first(({ pendingPermissions }) => pendingPermissions.length > 0)).subscribe((state) => {
  const request = state.pendingPermissions[0]!;
  console.log(request.id);
  if (scene === 'approve') session.respond(request.id, allow());
});
