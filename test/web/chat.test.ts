import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { chromium, type Browser, type Page } from 'playwright-core';
import { createClaude } from 'rxclaude';
import type { ModelScript } from 'rxclaude/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { buildPage } from '../../examples/chat/server/page.js';
import { startServer } from '../../examples/chat/server/server.js';
import { BINARY, folderWith, MODEL, ROOT, scriptedModel } from '../support/cli.js';

const executablePath = which.sync('chromium', { nothrow: true });
const isSkipped = !executablePath && !process.env.CI;
if (isSkipped) console.warn('Put chromium on PATH to test the chat in a browser.');

const QUIET = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

const click = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();
const replies = (page: Page) => page.locator('.assistant .markdown').allTextContents();
const cards = (page: Page) =>
  page
    .locator('.tool > summary')
    .evaluateAll((all) => all.map((card) => `${card.firstChild?.textContent} ${card.lastChild?.textContent}`));
const statusIs = (page: Page, label: string) => expect.poll(() => page.getByRole('status').textContent()).toBe(label);

async function send(page: Page, prompt: string) {
  await page.getByLabel('Message').fill(prompt);
  await page.keyboard.press('Enter');
}

/** The example's server on this script. It can be stopped and started again, with a new client, on the same port. */
async function chatServer(script: ModelScript, cwd: string) {
  const [{ env }, site] = await Promise.all([scriptedModel(script), buildPage()]);
  let port = 0;
  async function start() {
    const claude = createClaude({ binary: BINARY, model: MODEL, cwd, env });
    const server = await startServer(claude, site, port);
    port = Number(new URL(server.url).port);
    const stop = () => (server.close(), claude.close());
    onTestFinished(stop);
    return { url: server.url, stop };
  }
  return { start };
}

describe.skipIf(isSkipped)('the chat example, in Chromium and on the real CLI', () => {
  let browser: Browser;
  beforeAll(async () => {
    if (!executablePath) throw new Error('CI needs chromium on PATH.');
    browser = await chromium.launch({ executablePath, args: QUIET });
  });
  afterAll(() => browser?.close());

  async function open(url: string) {
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(url);
    return page;
  }

  test('a conversation outlasts reloads, a second tab, a stop and a restart, and markup stays text', async () => {
    const cwd = folderWith({ 'note.txt': '<script>window.ran = true</script>\n' });
    const long = Array.from({ length: 50 }, (_, index) => `w${index}`).join(' ');
    const markup = 'Done <script>window.ran = true</script> [link](javascript:window.ran=true) ![logo](/tracker.png)';
    const shown = 'Done <script>window.ran = true</script> link Image: logo';
    const edit = { name: 'Bash', input: { command: 'cat note.txt | tee -a copy.txt' } };
    const server = await chatServer(({ prompt, prompts, toolResults }) => {
      if (prompt.endsWith('Go on')) return `You began with ${prompts[0]}`;
      if (prompt.endsWith('Ramble')) return { text: 'Cut short', fault: 'hang' };
      return toolResults.length > 0 ? markup : { text: long, wordDelayMs: 60, tools: [edit] };
    }, cwd);
    const first = await server.start();
    const page = await open(first.url);
    const requested: string[] = [];
    page.on('request', (request) => requested.push(request.url()));

    // Whatever the page shows of the reply, before a reload or after, is a start of it.
    await send(page, 'Copy it');
    const partial = (await page.locator('.assistant .markdown').textContent())!;
    await page.reload();
    const later = (await page.locator('.assistant .markdown').textContent())!;
    expect([long.slice(0, later.length), later.slice(0, partial.length)]).toEqual([later, partial]);

    await statusIs(page, 'Waiting for you');
    await page.reload();
    await page.getByLabel('Approval').getByText(edit.input.command).waitFor();
    const second = await open(page.url());
    await click(second, 'Approve');
    await statusIs(page, 'Ready');
    expect(await replies(page)).toEqual([long, shown]);
    expect(await page.getByLabel('Approval').count()).toBe(0);
    expect(await page.locator('.output').textContent()).toBe('<script>window.ran = true</script>');
    expect(await page.locator('main :is(script, img, a[href^="javascript"])').count()).toBe(0);
    expect(requested.filter((url) => url.includes('tracker'))).toEqual([]);
    expect(await page.getByTestId('cost').textContent()).toBe('$0.0060');

    // This reply hangs after its first word, so only a stream can show that word.
    await send(page, 'Ramble');
    await expect.poll(() => replies(page)).toEqual([long, shown, 'Cut']);
    await page.reload();
    await statusIs(page, 'Working');
    expect(await replies(page)).toEqual([long, shown, 'Cut']);
    await click(page, 'Stop');
    await statusIs(page, 'Stopped');
    const spent = Number((await page.getByTestId('cost').textContent())!.slice(1));

    await first.stop();
    await statusIs(page, 'Reconnecting');
    await server.start();
    await statusIs(page, 'Ready');
    await send(page, 'Go on');
    for (const tab of [page, second]) {
      await expect.poll(() => replies(tab)).toEqual([long, shown, 'Cut', 'You began with Copy it']);
      await statusIs(tab, 'Ready');
      expect(await tab.locator('.bubble').allTextContents()).toEqual(['Copy it', 'Ramble', 'Go on']);
      expect(await cards(tab)).toEqual(['Bash Done']);
      expect(await tab.getByTestId('cost').textContent()).toBe(`$${(spent + 0.003).toFixed(4)}`);
      expect(await tab.evaluate(() => 'ran' in window)).toBe(false);
    }
    expect(readFileSync(join(cwd, 'copy.txt'), 'utf8')).toBe(readFileSync(join(cwd, 'note.txt'), 'utf8'));
  });

  test('its command serves a demo with a diff, a denial and a question, to its own host name only', async () => {
    const main = spawn(process.execPath, ['--import=tsx', 'examples/chat/main.ts', '--port=0'], {
      cwd: ROOT,
      env: { ...process.env, RXCLAUDE_BINARY: BINARY },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const exited = once(main, 'exit');
    onTestFinished(async () => void (main.kill(), await exited));
    const [line] = await once(createInterface(main.stdout), 'line');
    const url = /http:\S+/.exec(line)![0];
    const statusWith = async (headers: Record<string, string>) =>
      (await once(get(`${url}/api/sessions/${randomUUID()}`, { headers }), 'response'))[0].resume().statusCode;
    expect(await statusWith({ host: 'chat.test' })).toBe(403);
    expect(await statusWith({ 'sec-fetch-site': 'cross-site' })).toBe(403);

    const page = await open(url);
    await click(page, 'Fix the failing test');
    await page.getByLabel('Approval').locator('ins', { hasText: 'price * quantity' }).waitFor();
    await click(page, 'Allow for this chat');
    await page.getByLabel('Approval').getByText('node --test').waitFor();
    await click(page, 'Deny');
    await send(page, 'Add discounts');
    await page.getByLabel('Fixed amount').check();
    await click(page, 'Answer');
    await expect.poll(async () => (await replies(page)).at(-1)).toMatch(/^Fixed amount it is/);
    expect(await cards(page)).toEqual(['Read Done', 'Edit Done', 'Bash Denied', 'AskUserQuestion Done']);

    main.kill();
    expect(await exited).toEqual([0, null]);
  });
});
