// TypeScript takes a declaration's module format from the nearest package.json, so dist/cjs needs its own of both.
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const declarations = readdirSync('dist', { recursive: true }).filter((file) => /^(?!cjs[\\/]).*\.d\.ts$/.test(file));
for (const file of declarations) cpSync(join('dist', file), join('dist', 'cjs', file));
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
