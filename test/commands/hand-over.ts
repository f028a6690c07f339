// A program for the terminal tests: `interactive` with these options, or with none, `mcp.serve`.
import { createClaude } from '../../src/index.js';

const [options] = process.argv.slice(2);
const claude = createClaude({ trace: ({ args }) => console.error(`ARGS ${JSON.stringify(args)}`) });
process.exitCode = await (options ? claude.interactive(JSON.parse(options)) : claude.mcp.serve());
