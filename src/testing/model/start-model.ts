import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { firstValueFrom } from 'rxjs';
import type { Awaitable } from '../../index.js';
import { answerOf } from '../../internal.js';
import { sendFailure, sendJson, sendMessage, type ModelReply } from './reply.js';
import { readRequest, type ModelRequest } from './request.js';

/** Replies in the order of the requests, or a function from each request to its reply. */
export type ModelScript = readonly ModelReply[] | ((request: ModelRequest) => Awaitable<ModelReply>);

/** A running scripted model. */
export interface ScriptedModel extends AsyncDisposable {
  /** Give this as the `env` option. It points the CLI here, and away from the user's settings and account. */
  readonly env: Readonly<Record<string, string>> & {
    readonly ANTHROPIC_BASE_URL: string;
    readonly CLAUDE_CONFIG_DIR: string;
  };
  /** Every request so far, in order of arrival. */
  readonly requests: readonly ModelRequest[];
  /** Stops the server and removes the temporary config folder. */
  close(): Promise<void>;
}

const OTHER_ROUTES = /^(CLAUDE_CODE_USE_|ANTHROPIC_|CLAUDE_CODE_OAUTH_|CLAUDE_CODE_API_KEY_)/;

/**
 * Serves a scripted Messages API on loopback, so that the real CLI and its real tools run with no account.
 *
 * @example
 * const model = await startModel([{ tools: [{ name: 'Bash', input: { command: 'ls' } }] }, 'Two files.']);
 * const { text } = await createClaude({ env: model.env }).ask('What is here?');
 * await model.close();
 */
export async function startModel(script: ModelScript): Promise<ScriptedModel> {
  const requests: ModelRequest[] = [];
  const replyTo = (request: ModelRequest): Awaitable<ModelReply> =>
    typeof script === 'function'
      ? script(request)
      : (script[request.index] ?? {
          status: 400,
          message: `The script has no reply for request ${request.index + 1}.`,
        });

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = incoming.url?.split('?')[0];
    if (path === '/v1/messages/count_tokens') return sendJson(response, 200, { input_tokens: 100 });
    if (path !== '/v1/messages') return sendFailure(response, { status: 404 });
    const body = await json(incoming);
    const request = readRequest(requests.length, incoming.headers, body);
    requests.push(request);
    const reply = await firstValueFrom(answerOf(() => replyTo(request)));
    if (typeof reply === 'string') return sendMessage(response, request, { text: reply });
    return 'status' in reply ? sendFailure(response, reply) : sendMessage(response, request, reply);
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendFailure(response, { status: 400, message: `The script failed: ${String(error)}` });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const configDir = await mkdtemp(join(tmpdir(), 'rxclaude-model-'));
  const inherited = Object.keys(process.env).filter((name) => OTHER_ROUTES.test(name));

  async function close(): Promise<void> {
    server.close().closeAllConnections();
    await rm(configDir, { recursive: true, force: true, maxRetries: 5 });
  }

  return {
    env: {
      ...Object.fromEntries(inherited.map((name) => [name, ''])),
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      ANTHROPIC_API_KEY: 'scripted-model-key',
      // A user's settings outrank the environment, and could send a test to a real account.
      CLAUDE_CONFIG_DIR: configDir,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      NO_PROXY: '127.0.0.1',
      no_proxy: '127.0.0.1',
    },
    requests,
    close,
    [Symbol.asyncDispose]: close,
  };
}
