// A host that prints its isolated home, and exits in the middle of the work.
import { createClaude } from '../../src/index.js';

await createClaude().isolated(({ env }) => (console.log(env.HOME), process.exit(7)), { credentials: process.argv[2] });
