// Runs before each test file. It rebuilds the environment from nothing, so that no test, and no process that a test
// starts, can reach the developer's own Claude Code, its settings or its account.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll } from 'vitest';

const KEPT = /^(VITEST|TINYPOOL|NODE_ENV$|CI$|NO_COLOR$|RXCLAUDE_TEST_)/;

const root = realpathSync(mkdtempSync(join(tmpdir(), 'rxclaude-')));
const [home, temp, bin] = ['home', 'tmp', 'bin'].map((name) => join(root, name)) as [string, string, string];
for (const folder of [home, temp, bin]) mkdirSync(folder);
symlinkSync(process.execPath, join(bin, 'node'));

const pathWithoutClaude = (process.env.PATH ?? '').split(delimiter).filter((dir) => !existsSync(join(dir, 'claude')));

// Only the tests that install the package use these: npm's own registry, certificates and cache.
const npmEnv = Object.entries(process.env).filter(([name]) =>
  /^(npm_config_(registry|cache|userconfig|cafile)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
);
process.env.RXCLAUDE_TEST_NPM_ENV ??= JSON.stringify({
  npm_config_userconfig: join(homedir(), '.npmrc'),
  npm_config_cache: join(homedir(), '.npm'),
  ...Object.fromEntries(npmEnv),
});

for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
Object.assign(process.env, { HOME: home, TMPDIR: temp, PATH: [bin, ...pathWithoutClaude].join(delimiter) });

afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
