import { lastValueFrom } from 'rxjs';
import { liveSessions, readTranscript, sessions, type DiskOptions } from '../disk/index.js';
import { ofType } from '../index.js';
import { textOf } from '../internal.js';
import type { Invocation } from './invocation.js';
import { excerpt, print, printTable } from './terminal.js';

const TASK_LENGTH = 35;

/** The last prompt of a session, if it keeps a transcript. */
async function taskOf(sessionId: string, where: DiskOptions): Promise<string> {
  const saved = await sessions.get(sessionId, where);
  if (!saved) return '';
  return textOf(
    (await lastValueFrom(readTranscript(saved.path).pipe(ofType('prompt')), { defaultValue: undefined }))?.content,
  );
}

function ageOf(seconds: number): string {
  const minutes = Math.floor(seconds / 60);
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

export async function ps({ flags }: Invocation): Promise<number> {
  const where = { configDir: flags.sessionDir };
  const rows = await Promise.all(
    (await liveSessions.list(where)).map(async ({ pid, sessionId, startedAt, status = 'unknown', cwd }) => ({
      pid,
      sessionId,
      ageSeconds: Math.max(0, Math.floor((Date.now() - startedAt) / 1000)),
      state: status,
      folder: cwd,
      task: excerpt(await taskOf(sessionId, where), TASK_LENGTH),
    })),
  );
  const cells = rows.map(({ pid, ageSeconds, state, folder, task }) => [
    `${pid}`,
    ageOf(ageSeconds),
    state,
    folder,
    task,
  ]);
  if (flags.json) print(`${JSON.stringify(rows)}\n`);
  else if (rows.length === 0) print('No Claude Code session is running.\n');
  else printTable([['PID', 'AGE', 'STATE', 'FOLDER', 'TASK'], ...cells]);
  return 0;
}

export async function kill({ words: [wanted], flags }: Invocation): Promise<number> {
  const session = (await liveSessions.list({ configDir: flags.sessionDir })).find(({ pid }) => `${pid}` === wanted);
  if (!session) throw new Error(`${wanted} is not the pid of a running session. \`rxclaude ps\` lists them.`);
  process.kill(session.pid, 'SIGTERM');
  print(`Sent SIGTERM to ${session.pid}.\n`);
  return 0;
}
