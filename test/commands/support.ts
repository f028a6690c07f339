import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { defer, map, mergeAll, toArray } from 'rxjs';
import { createClaude, type ClientOptions, type Command, type ProcessEvent, type Spawn } from 'rxclaude';
import { onTestFinished } from 'vitest';
import { BINARY, folderWith } from '../support/cli.js';

export const HOUR_MS = 3_600_000;

/** A made-up sign-in, laid out as no program would write it, so that a rewrite shows. */
export function credentialsFile(expiresAt = Date.now() + HOUR_MS) {
  const tokens = { accessToken: 'made-up-access', refreshToken: 'made-up-refresh', expiresAt };
  const claudeAiOauth = { ...tokens, scopes: ['user:inference'], subscriptionType: 'max' };
  const text = `\uFEFF${JSON.stringify({ claudeAiOauth, other: 'kept' }, null, 3)}\r\n`;
  return { path: join(folderWith({ '.credentials.json': text }), '.credentials.json'), text };
}

let certificates: string | undefined;

function certificate() {
  if (!certificates) {
    const key = '-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem';
    const names = '-subj /CN=test -addext subjectAltName=DNS:platform.claude.com';
    certificates = folderWith();
    execFileSync('openssl', `req -x509 -out cert.pem ${key} ${names}`.split(' '), { cwd: certificates, stdio: 'pipe' });
  }
  const path = join(certificates, 'cert.pem');
  return { path, cert: readFileSync(path), key: readFileSync(join(certificates, 'key.pem')) };
}

/** A loopback proxy that forwards nothing. It refuses every host, but plays the token service if given its reply. */
export async function offline(tokenReply?: { status: number; body: object }) {
  const refreshes: any[] = [];
  const tls = tokenReply && certificate();
  const tokenService = createTlsServer(tls ?? {}, async (request, response) => {
    if (request.url !== '/v1/oauth/token') return void response.writeHead(403).end();
    refreshes.push(await json(request));
    response.writeHead(tokenReply!.status, { 'content-type': 'application/json' });
    response.end(JSON.stringify(tokenReply!.body));
  });
  const proxy = createServer((_, response) => response.writeHead(403).end()).on('connect', ({ url }, socket) => {
    socket.on('error', () => {});
    if (!tls || url !== 'platform.claude.com:443') return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tokenService.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const address = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = {
    ...{ HTTPS_PROXY: address, HTTP_PROXY: address, NO_PROXY: '127.0.0.1' },
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    ...(tls && { NODE_EXTRA_CA_CERTS: tls.path }),
  };
  return { env, refreshes };
}

export const RENEWAL = {
  status: 200,
  body: { access_token: 'new-access', refresh_token: 'new-refresh', expires_in: 28_800, scope: 'user:inference' },
};
export const REJECTION = { status: 400, body: { error: 'invalid_grant' } };

/** A client of the real CLI, with a home and a working folder of its own and no way out to the network. */
export async function realClient(options: ClientOptions = {}) {
  const [home, cwd] = [folderWith(), options.cwd ?? folderWith()];
  const started: Command[] = [];
  const env = { HOME: home, ...(await offline()).env, ...options.env };
  const claude = createClaude({ binary: BINARY, trace: (command) => started.push(command), ...options, cwd, env });
  onTestFinished(() => claude.close());
  return { claude, home, cwd, started };
}

/** A client whose every process prints this and exits. */
export function fakeClient({ stdout = '', stderr = '', exitCode = 0 } = {}, options: ClientOptions = {}) {
  const calls: { command: Command; stdin: string }[] = [];
  const spawn: Spawn = (command, stdin$) =>
    defer(() => stdin$).pipe(
      toArray(),
      map((stdin): ProcessEvent[] => {
        calls.push({ command, stdin: stdin.join('') });
        return [
          ...stdout.split('\n').map((line) => ({ type: 'line' as const, line })),
          { type: 'stderr', text: stderr },
          { type: 'exit', exitCode },
        ];
      }),
      mergeAll(),
    );
  return { claude: createClaude({ spawn, ...options }), calls };
}
