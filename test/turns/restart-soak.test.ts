import { expect, test } from 'vitest';
import { soak } from '../../bench/restart/soak.js';
import { folderWith } from '../support/cli.js';

test('a slice of the restart soak loses nothing and runs nothing twice', { timeout: 240_000 }, async () => {
  const { faults, counts } = await soak({ tasks: 3, seed: 119, root: folderWith() });

  expect(faults).toEqual([]);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(['hosts killed', 'hosts drained']));
});
