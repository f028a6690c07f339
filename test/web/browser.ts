import { randomUUID } from 'node:crypto';
import axe from 'axe-core';
import { chromium, type Browser, type BrowserContextOptions, type Locator, type Page } from 'playwright-core';
import { createClaude, type ClientOptions } from 'rxclaude';
import type { ModelScript } from 'rxclaude/testing';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import which from 'which';
import { buildPage, type Page as Site } from '../../examples/chat/server/page.js';
import { startServer } from '../../examples/chat/server/server.js';
import { BINARY, folderWith, MODEL, scriptedModel } from '../support/cli.js';

const executablePath = which.sync('chromium', { nothrow: true });

export const isSkipped = !executablePath && !process.env.CI;
if (isSkipped) console.warn('Put chromium on PATH to test the chat in a browser.');

const QUIET = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

export const PHONE = { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true };

/** One Chromium and one build of the page, for the tests of a suite. */
export function useBrowser() {
  let browser: Browser;
  let site: Site;
  beforeAll(async () => {
    if (!executablePath) throw new Error('CI needs chromium on PATH.');
    // Playwright turns off the cache for the Back button, which people have on.
    const ignoreDefaultArgs = ['--disable-back-forward-cache'];
    browser = await chromium.launch({ executablePath, args: QUIET, ignoreDefaultArgs });
    // The page is built as `npm run chat` builds it.
    vi.stubEnv('NODE_ENV', 'production');
    site = await buildPage().finally(() => vi.unstubAllEnvs());
  });
  afterAll(() => browser?.close());

  async function open(url: string, options: BrowserContextOptions = {}) {
    const page = await browser.newPage(options);
    onTestFinished(() => page.close());
    await page.goto(url);
    return page;
  }

  /** The example's server on this script, and a page on it. `start` makes another server, with a new client. */
  async function chatOn(script: ModelScript, options: ClientOptions = {}, screen?: BrowserContextOptions) {
    const model = await scriptedModel(script);
    const cwd = options.cwd ?? folderWith();
    const env = { ...model.env, ...options.env };
    let port = 0;
    async function start() {
      const claude = createClaude({ binary: BINARY, model: MODEL, cwd, ...options, env });
      const server = await startServer(claude, site, port);
      port = Number(new URL(server.url).port);
      onTestFinished(async () => {
        await claude.close();
        await server.stop();
      });
      return server;
    }
    const server = await start();
    return { page: await open(`${server.url}/?chat=${randomUUID()}`, screen), server, start, model, cwd };
  }

  return { open, chatOn };
}

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const click = (within: Page | Locator, name: string) => button(within, name).click();
export const draftBox = (page: Page) => page.getByLabel('Message', { exact: true });
export const replies = (page: Page) => page.locator('.thread > .assistant > .markdown').allTextContents();
export const prompts = (page: Page) => page.locator('.thread > .user .bubble').allTextContents();
export const statusIs = (page: Page, label: string) =>
  expect.poll(() => page.getByRole('status').textContent()).toBe(label);

export const cards = (page: Page) =>
  page
    .locator('.tool > summary')
    .evaluateAll((all) => all.map((card) => `${card.firstChild?.textContent} ${card.lastChild?.textContent}`));

export const focused = (page: Page) => page.evaluate(() => document.activeElement?.getAttribute('aria-label'));

export async function send(page: Page, prompt: string) {
  await draftBox(page).fill(prompt);
  await page.keyboard.press('Enter');
  await expect.poll(() => draftBox(page).inputValue()).toBe('');
}

/** Axe finds nothing in either theme, nothing is wider than the screen, and on a phone a finger fits each button. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ resultTypes: ["violations"] })');
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`))).toEqual([]);
  }
  const misfits = await page.evaluate(() => {
    const least = matchMedia('(pointer: coarse)').matches ? 44 : 24;
    const targets = [...document.querySelectorAll('button, summary, nav a, .choice')].filter((one) =>
      one.checkVisibility(),
    );
    const small = targets.filter(
      (one) => Math.min(one.getBoundingClientRect().width, one.getBoundingClientRect().height) < least,
    );
    const wide = [...document.querySelectorAll('html, #thread')].filter((one) => one.scrollWidth > one.clientWidth);
    return [...small, ...wide].map((one) => one.outerHTML.slice(0, 100));
  });
  expect(misfits).toEqual([]);
}
