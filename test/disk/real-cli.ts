import { join } from 'node:path';
import { execa } from 'execa';
import type { Skipped } from 'rxclaude/disk';
import type { ScriptedModel } from '../../src/testing/model/start-model.js';
import { BINARY, MODEL } from '../support/cli.js';

const STREAM = ['-p', '--verbose', '--input-format=stream-json', '--output-format=stream-json', `--model=${MODEL}`];

export const promptLine = (content: unknown) =>
  `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\n`;

export const controlLine = (subtype: string) =>
  `${JSON.stringify({ type: 'control_request', request_id: subtype, request: { subtype } })}\n`;

/** Drives the binary itself, so that the readers are held to the CLI with none of the library in between. */
export function realCli(model: ScriptedModel, cwd: string, configDir = model.env.CLAUDE_CONFIG_DIR) {
  const { HOME, PATH, TMPDIR } = process.env;
  const env = { ...model.env, HOME, PATH, TMPDIR, CLAUDE_CONFIG_DIR: configDir, CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' };
  const options = { cwd, env: env as Record<string, string>, extendEnv: false, reject: false } as const;
  const start = (...args: string[]) => execa(BINARY, [...STREAM, ...args], options);
  const framesOf = async (input: string, args: string[]): Promise<any[]> => {
    const { stdout, stderr } = await execa(BINARY, [...STREAM, ...args], { ...options, input });
    if (!stdout) throw new Error(stderr);
    return stdout.split('\n').map((line) => JSON.parse(line));
  };

  return {
    at: { configDir, cwd, managedDir: join(configDir, 'no-managed-settings') },
    start,
    subcommand: (...args: string[]) => execa(BINARY, args, { ...options, stdin: 'ignore' }),
    run: (prompt: unknown, ...args: string[]) => framesOf(promptLine(prompt), args),
    /** The CLI's own answer to a control request. No model is called. */
    async ask(subtype: string, ...args: string[]) {
      const frames = await framesOf(controlLine(subtype), args);
      return frames.find(({ type }) => type === 'control_response').response.response;
    },
  };
}

export type RealCli = ReturnType<typeof realCli>;

export function skipLog() {
  const skipped: Skipped[] = [];
  return { skipped, onSkip: (entry: Skipped) => void skipped.push(entry) };
}

export const git = (cwd: string, ...args: string[]) =>
  execa('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], { cwd });

export async function initRepository(cwd: string) {
  await git(cwd, 'init', '--initial-branch=main');
  await git(cwd, 'commit', '--allow-empty', '--message=First');
}
