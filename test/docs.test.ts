import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { ROWS } from '../src/options/table.js';
import { ROOT } from './support/cli.js';

const PAGES = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith('.md'),
);
const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

test('every TypeScript block in the docs compiles', { timeout: 300_000 }, async () => {
  const folder = join(ROOT, 'temp/doc-blocks');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const page of PAGES) {
    const text = read(page);
    for (const { 1: language, 2: code, index } of text.matchAll(/^```(tsx?)\n([^]*?)^```/gm)) {
      const line = text.slice(0, index).split('\n').length;
      writeFileSync(join(folder, `${page.replace('/', '-')}-${line}.${language}`), `${code}\nexport {};`);
    }
  }
  const config = { extends: '../../tsconfig.json', include: ['.', '../../src/**/*.d.ts'], exclude: [] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));

  const { stdout } = await execa('tsc', ['-p', folder], { preferLocal: true, cwd: ROOT, reject: false });

  expect(readdirSync(folder).length).toBeGreaterThan(PAGES.length);
  expect(stdout).toBe('');
});

test('every relative link in the docs leads to a file, and to a heading in it', () => {
  const slug = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .trim()
      .replaceAll(' ', '-');
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return `${page}: ${link}`;
      const headings = anchor ? [...read(target).matchAll(/^#+ (.*)/gm)].map(([, heading]) => slug(heading!)) : [];
      return anchor && !headings.includes(anchor) ? `${page}: ${link}` : [];
    }),
  );
  expect(broken).toEqual([]);
});

test('the options page names every option', () => {
  const page = read('docs/options.md');
  expect([...ROWS.keys()].filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});

test("the page for users of the official SDK names each of that SDK's options", () => {
  const types = read('node_modules/@anthropic-ai/claude-agent-sdk/sdk.d.ts');
  const [options = ''] = /^export declare type Options = \{[^]*?^\};/m.exec(types) ?? [];
  const keys = [...options.matchAll(/^ {4}(\w+)\?:/gm)].map(([, key]) => key);
  const page = read('docs/from-the-agent-sdk.md');

  expect(keys.length).toBeGreaterThan(40);
  expect(keys.filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});
