import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BINARY, folderWith, ROOT } from '../support/cli.js';
import { bash, subagent, write } from '../support/client.js';
import { button, cards, click, draftBox, expectAccessible, focused, isSkipped, PHONE } from './browser.js';
import { prompts, replies, send, statusIs, useBrowser } from './browser.js';

const tool = (name: string, input: object) => ({ name, input });

describe.skipIf(isSkipped)('the chat example, in Chromium and on the real CLI', () => {
  const { open, chatOn } = useBrowser();

  test('a conversation outlasts reloads, a second tab, a stop and a restart, and markup stays text', async () => {
    const cwd = folderWith({ 'note.txt': '<script>window.ran = true</script>\n' });
    const long = Array.from({ length: 30 }, (_, index) => `w${index}`).join(' ');
    const markup = 'Done <script>window.ran = true</script> [link](javascript:window.ran=true) ![logo](/tracker.png)';
    const shown = 'Done <script>window.ran = true</script> link Image: logo';
    const command = 'cat note.txt | tee -a copy.txt';
    const { page, server, start } = await chatOn(
      ({ prompt, prompts, toolResults }) => {
        if (prompt.endsWith('Go on')) return `You began with ${prompts[0]}`;
        if (prompt.endsWith('Ramble')) return { text: 'Cut short', fault: 'hang' };
        return toolResults.length > 0 ? markup : { text: long, wordDelayMs: 40, ...bash(command) };
      },
      { cwd },
    );
    const requested: string[] = [];
    page.on('request', (request) => requested.push(request.url()));

    // Whatever the page shows of the reply, before a reload or after, is a start of it.
    await send(page, 'Copy it');
    const partial = (await page.locator('.assistant .markdown').textContent())!;
    await page.reload();
    const later = (await page.locator('.assistant .markdown').textContent())!;
    expect([long.slice(0, later.length), later.slice(0, partial.length)]).toEqual([later, partial]);

    await page.getByLabel('Approval').getByText(command).waitFor();
    const second = await open(page.url());
    await click(second, 'Approve');
    await statusIs(page, 'Ready');
    expect(await replies(page)).toEqual([long, shown]);
    expect(await page.getByLabel('Approval').count()).toBe(0);
    expect(await page.locator('.output').textContent()).toBe('<script>window.ran = true</script>');
    expect(await page.locator('main :is(script, img, a[href^="javascript"])').count()).toBe(0);
    expect(requested.filter((url) => url.includes('tracker'))).toEqual([]);
    expect(await page.locator('.meters').textContent()).toMatch(/^claude-sonnet-4-6Context +1%\$0\.0060 spent$/);

    // This reply hangs after its first word, so only a stream can show that word.
    await send(page, 'Ramble');
    await expect.poll(() => replies(page)).toEqual([long, shown, 'Cut']);
    await page.reload();
    await statusIs(page, 'Working');
    expect(await replies(page)).toEqual([long, shown, 'Cut']);
    await click(page, 'Stop');
    await statusIs(page, 'Stopped');
    const spent = Number((await page.getByTestId('cost').textContent())!.slice(1));

    await server.stop();
    await statusIs(page, 'Connecting');
    await start();
    await send(page, 'Go on');
    for (const tab of [page, second]) {
      await expect.poll(() => replies(tab)).toEqual([long, shown, 'Cut', 'You began with Copy it']);
      await statusIs(tab, 'Ready');
      expect(await prompts(tab)).toEqual(['Copy it', 'Ramble', 'Go on']);
      expect(await cards(tab)).toEqual(['Bash Done']);
      expect(await tab.getByTestId('cost').textContent()).toBe(`$${(spent + 0.003).toFixed(4)}`);
      expect(await tab.evaluate(() => 'ran' in window)).toBe(false);
    }
    expect(readFileSync(join(cwd, 'copy.txt'), 'utf8')).toBe(readFileSync(join(cwd, 'note.txt'), 'utf8'));
  });

  test('a double click approves one call, and a denial and a stop are told in words for a person', async () => {
    const cwd = folderWith();
    const commands = ['touch a', `rm -r ${cwd}`, 'touch b && sleep 100'];
    const { page } = await chatOn(({ step }) => bash(commands[step]!), { cwd });
    await send(page, 'Go');
    await expect.poll(() => button(page, 'Approve').isEnabled()).toBe(true);
    expect(await focused(page)).toBe('Approval');
    await expectAccessible(page);

    // A click that comes with the next card, and the late second click of a double click.
    const clicked = page.evaluate(
      () =>
        new Promise((resolve) => {
          const observer = new MutationObserver(() => {
            if (!document.querySelector('.request')?.textContent?.includes('rm -r')) return;
            observer.disconnect();
            resolve(document.querySelector<HTMLElement>('.request .primary')!.click());
          });
          observer.observe(document.body, { childList: true, subtree: true });
        }),
    );
    await click(page, 'Approve');
    await clicked;
    await expect.poll(() => button(page, 'Approve').isEnabled()).toBe(true);
    // The CLI forbids a lasting rule for this command.
    expect(await button(page, 'Allow for this chat').count()).toBe(0);
    await button(page, 'Approve').hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });

    await click(page.getByLabel('Approval').filter({ hasText: 'rm -r' }), 'Deny');
    await click(page.getByLabel('Approval').filter({ hasText: 'sleep' }), 'Approve');
    await expect.poll(() => readdirSync(cwd).sort()).toEqual(['a', 'b']);
    expect(await focused(page)).toBe('Message');
    await click(page.locator('.composer'), 'Stop');
    await statusIs(page, 'Stopped');
    expect(await cards(page)).toEqual(['Bash Done', 'Bash Denied', 'Bash Stopped']);
    expect(await page.locator('.note').allTextContents()).toEqual([
      'You denied this call.',
      'It was stopped before it finished.',
    ]);
    expect(await page.locator('.thread').textContent()).not.toMatch(/the user|by user/i);
  });

  test('chats are listed, renamed and deleted, and pages that are left hold no connection', async () => {
    const { page, server } = await chatOn(({ prompt }) => `You said ${prompt}`);
    const titles = () => page.locator('nav li').allTextContents();
    await expectAccessible(page);
    await send(page, 'One');
    await expect.poll(() => replies(page)).toEqual(['You said One']);

    // A browser has six connections for a host. A frozen one would take a minute, and these wait for half of that.
    for (let count = 0; count < 7; count++) {
      await click(page, 'New chat');
      await statusIs(page, 'Ready');
    }
    for (let count = 0; count < 7; count++) {
      await page.goto(`${server.url}/?chat=${randomUUID()}`);
      await statusIs(page, 'Ready');
    }
    await page.goBack({ waitUntil: 'commit' });
    await send(page, 'Two');
    await expect.poll(() => replies(page)).toEqual(['You said Two']);
    await expect.poll(titles).toEqual(['Two', 'One']);

    await page.getByRole('link', { name: 'One' }).click();
    await expect.poll(() => replies(page)).toEqual(['You said One']);
    await click(page, 'Rename One');
    await page.keyboard.type('<b>First</b>\n');
    await expect.poll(() => page.title()).toBe('<b>First</b>');
    page.once('dialog', (dialog) => dialog.accept());
    await click(page, 'Delete <b>First</b>');
    await page.getByText('What shall we work on?').waitFor();
    await page.reload();
    await expect.poll(titles).toEqual(['Two']);
  });

  test('a lost reply makes no second prompt, a failure stays in place, and a prompt can be edited', async () => {
    let count = 0;
    const { page, model, cwd } = await chatOn(
      ({ prompt, toolResults }) => {
        if (count === 1 && prompt.endsWith('Fail')) return { status: 400, message: 'The moon is in the way' };
        if (prompt.endsWith('Write') && toolResults.length === 0) return write(join(cwd, 'note.txt'), 'new\n');
        return `Reply ${count++}`;
      },
      { enableFileCheckpointing: true, permissionMode: 'acceptEdits' },
    );
    // The page sends the first again by itself. After the second it gives up, and the person sends it again.
    const losses = [(route: any) => route.abort(), (route: any) => route.fulfill({ status: 500 })];
    await page.route('**/session', async (route) => {
      if (route.request().method() !== 'POST' || losses.length === 0) return route.continue();
      await route.fetch();
      await losses.shift()!(route);
    });
    await draftBox(page).fill('Hello');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').getByText('HTTP 500').waitFor();
    await page.reload();
    await click(page, 'Send');
    await expect.poll(() => draftBox(page).inputValue()).toBe('');

    await send(page, 'Fail');
    await statusIs(page, 'Failed');
    await send(page, 'Next');
    await expect.poll(() => replies(page)).toEqual(['Reply 0', 'Reply 1']);
    expect(await page.locator('.user:has-text("Fail") + .failure').textContent()).toContain('The moon is in the way');
    await expectAccessible(page);
    await click(page, 'Try again');
    await expect.poll(() => replies(page)).toEqual(['Reply 0', 'Reply 1', 'Reply 2']);
    await click(page, 'Regenerate');
    await expect.poll(() => replies(page)).toEqual(['Reply 0', 'Reply 1', 'Reply 3']);
    expect(await prompts(page)).toEqual(['Hello', 'Fail', 'Next', 'Fail']);

    await send(page, 'Write');
    await expect.poll(() => replies(page)).toContain('Reply 4');
    await statusIs(page, 'Ready');
    expect(readdirSync(cwd)).toEqual(['note.txt']);
    await page.getByLabel('Edit this message').nth(1).click();
    await page.getByLabel('Edited message').fill('Other');
    await page.getByLabel("Also undo Claude's edits").check();
    await click(page, 'Replace and drop the rest');
    await expect.poll(() => replies(page)).toEqual(['Reply 0', 'Reply 5']);
    expect(model.requests.at(-1)!.prompts).toEqual(['Hello', 'Other']);
    expect([await prompts(page), await page.getByRole('alert').count(), readdirSync(cwd)]).toEqual([
      ['Hello', 'Other'],
      0,
      [],
    ]);
  });

  test('work under way shows its to-dos, output and tasks, and can be steered and stopped', async () => {
    const { page, model, cwd } = await chatOn(
      ({ prompts, step }) => {
        if (prompts[0] === 'Dig') return { text: 'Digging in', fault: 'hang' };
        const wait = tool('Bash', { command: 'echo Started; until [ -e go ]; do sleep 0.1; done' });
        if (step === 0) return { tools: [tool('TaskCreate', { subject: 'Plan it', description: 'All' }), wait] };
        if (step === 1) return subagent('Dig', true);
        return step < 4 ? `Reply ${step}` : { text: 'Cut short', fault: 'hang' };
      },
      { onPermission: () => ({ behavior: 'allow' }) },
    );
    await send(page, 'Go');
    await page.locator('.output').getByText('Started').waitFor();
    expect(await page.locator('.todos').textContent()).toBe('0 of 1 donePlan it');
    await draftBox(page).fill('Use tabs');
    await click(page, 'Steer');
    await page.getByLabel('Queue').getByText('Use tabs').waitFor();
    await expectAccessible(page);
    writeFileSync(join(cwd, 'go'), '');

    await statusIs(page, 'Working in the background');
    expect(JSON.stringify(model.requests[1]!.body.messages)).toContain('Use tabs');
    expect([await prompts(page), await cards(page)]).toEqual([
      ['Go', 'Use tabs'],
      ['Bash Done', 'Agent Working'],
    ]);
    await click(page, 'Stop Help');
    await statusIs(page, 'Ready');
    expect(await cards(page)).toEqual(['Bash Done', 'Agent Stopped']);

    for (const prompt of ['Ramble', 'First', 'Second', 'Third']) await send(page, prompt);
    await page.getByLabel('Queue').getByText('Third').waitFor();
    await button(page, 'Take back').last().click();
    await expect.poll(() => draftBox(page).inputValue()).toBe('Third');
    await click(page, 'Stop');
    await statusIs(page, 'Stopped');
    await expect.poll(() => draftBox(page).inputValue()).toBe('First\n\nSecond\n\nThird');
  });

  test('on a phone: a question, a call that needs a person, a form, a wide table, the way back to the end, and a draft', async () => {
    const options = ['Red', 'Blue'].map((label) => ({ label, description: `All in ${label}` }));
    const questions = [{ question: 'Which?', header: 'Colour', multiSelect: false, options }];
    const row = (cell: string) => `|${` ${cell} |`.repeat(6)}\n`;
    const table = row('Heading') + row('---') + row('Something').repeat(30);
    const forms = { command: process.execPath, args: [join(ROOT, 'test/web/form-server.js')] };
    const steps = [
      { tools: [tool('AskUserQuestion', { questions })] },
      { tools: [tool('mcp__forms__sign', {})] },
      { tools: [tool('mcp__forms__sign', {})] },
      { text: table, ...bash('touch a') },
      'The end. '.repeat(100),
    ];
    const { page, model } = await chatOn(({ step }) => steps[step]!, { mcpServers: { forms } }, PHONE);
    const lastResult = (step: number) => expect.poll(() => model.requests[step + 1]?.toolResults[0]?.text);
    await send(page, 'Go');

    await page.getByLabel('Your own answer').fill('Green');
    expect(await page.getByLabel('Something else').isChecked()).toBe(true);
    await page.getByLabel('Blue').check();
    await draftBox(page).fill('Half a thought');
    await page.reload();
    expect(await page.getByLabel('Your own answer').inputValue()).toBe('Green');
    expect(await draftBox(page).inputValue()).toBe('Half a thought');
    await expectAccessible(page);
    await click(page, 'Answer');
    await lastResult(0).toContain('"Which?"="Blue"');

    await page.getByLabel('Why you deny it').fill('Ask again');
    expect(await button(page, 'Allow for this chat').count()).toBe(0);
    await click(page, 'Deny');
    await lastResult(1).toContain('Ask again');
    await click(page, 'Approve');
    await page.getByLabel('Name', { exact: true }).fill('Ada');
    await page.getByLabel('age', { exact: true }).fill('36');
    await click(page, 'Continue');
    await lastResult(2).toContain('{"name":"Ada","age":36}');

    await button(page, 'Allow for this chat').waitFor();
    const cell = (await page.locator('td').first().boundingBox())!;
    expect([cell.width > 80, cell.height < 45]).toEqual([true, true]);
    await expectAccessible(page);
    const thread = page.locator('#thread');
    await thread.evaluate((box) => box.scrollTo(0, 100));
    await button(page, 'Jump to the end').waitFor();
    await click(await open(page.url()), 'Approve');
    await statusIs(page, 'Ready');
    expect(await thread.evaluate((box) => box.scrollTop)).toBe(100);
    await click(page, 'Jump to the end');
    await expect
      .poll(() => thread.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight))
      .toBeLessThan(2);
    await click(page, 'Chats');
    await expectAccessible(page);
  });

  test('its command serves the demo to its own page only, and an approval outlasts a restart', async () => {
    const kept = folderWith();
    async function start(port: string) {
      const args = ['--import=tsx', 'examples/chat/main.ts', `--port=${port}`, `--keep=${kept}`];
      const env = { ...process.env, RXCLAUDE_BINARY: BINARY };
      const main = spawn(process.execPath, args, { cwd: ROOT, env, stdio: ['ignore', 'pipe', 'inherit'] });
      const exited = once(main, 'exit');
      function stop() {
        main.kill();
        return exited;
      }
      onTestFinished(async () => void (await stop()));
      const [line] = await once(createInterface(main.stdout), 'line');
      return { url: /http:\S+/.exec(line)![0], stop };
    }
    const { url, stop } = await start('0');
    const statusWith = async (headers: Record<string, string>) =>
      (await once(get(`${url}/api/chats`, { headers }), 'response'))[0].resume().statusCode;
    expect(await statusWith({ host: 'chat.test' })).toBe(403);
    expect(await statusWith({ 'sec-fetch-site': 'cross-site' })).toBe(403);

    const page = await open(url);
    await click(page, 'Fix the failing test');
    await page.getByLabel('Approval').locator('ins', { hasText: 'price * quantity' }).waitFor();
    await click(page, 'Allow for this chat');
    await page.getByLabel('Approval').getByText('node --test').waitFor();
    expect(await stop()).toEqual([0, null]);

    await start(new URL(url).port);
    await page.reload();
    await click(page.getByLabel('Approval').filter({ hasText: 'node --test' }), 'Approve');
    await expect.poll(async () => (await replies(page)).at(-1)).toMatch(/^The test passes now/);
    expect(await cards(page)).toEqual(['Read Done', 'Edit Done', 'Bash Done']);
  });
});
