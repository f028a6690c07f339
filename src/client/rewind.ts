// Going back to before a prompt: in the CLI's history, in what the session shows, and in the files.
import { firstValueFrom } from 'rxjs';
import type { Connection } from '../connection/connection.js';
import type { Message } from '../conversation/conversation.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import type { TurnMachine } from '../turns/machine.js';
import type { SessionView } from './session-view.js';

/** A prompt, and the messages after it. */
function messagesFrom(view: SessionView, promptId: string): readonly Message[] {
  const shownId = view.promptIds.get(view.uuidOf(promptId));
  const { messages } = view.current;
  const index = messages.findIndex(({ id, role }) => id === shownId && role === 'user');
  if (index === -1) throw invalidOptions(`The conversation has no prompt with the id ${promptId}.`);
  return messages.slice(index);
}

/** Throws before anything is stopped. */
export function checkRewind(machine: TurnMachine, view: SessionView, promptId: string, files: boolean): void {
  if (files && !machine.options.enableFileCheckpointing)
    throw invalidOptions('"files" needs "enableFileCheckpointing".');
  messagesFrom(view, promptId);
}

export async function rewind(
  machine: TurnMachine,
  view: SessionView,
  connection: Connection,
  promptId: string,
  files: boolean,
): Promise<void> {
  const dropped = messagesFrom(view, promptId);
  const rewound = { type: 'rewound', promptId: dropped[0]?.id ?? promptId } as const;
  const target = dropped.find(({ id, role }) => role === 'user' && !view.unsentIds.has(id));
  if (!target) return machine.post(rewound);

  const uuid = view.uuidOf(target.id);
  const refused = (why: string | undefined): ClaudeError =>
    new ClaudeError('command_failed', `Cannot rewind to the prompt ${promptId}: ${why ?? 'Claude Code refused'}.`);
  const rewindFiles = async (dry_run: boolean): Promise<void> => {
    const reply = await firstValueFrom(connection.request('rewind_files', { user_message_id: uuid, dry_run }));
    if (!reply.canRewind) throw refused(reply.error);
  };
  // Neither is changed unless both can be.
  if (files) await rewindFiles(true);

  // A command that went on would begin a turn about a call that the model no longer has.
  const callIds = dropped.flatMap(({ parts }) => parts.flatMap((part) => (part.type === 'tool' ? part.id : [])));
  for (const { id, toolUseId = '' } of machine.state.process?.tasks ?? []) {
    if (callIds.includes(toolUseId)) await firstValueFrom(connection.request('stop_task', { task_id: id }));
  }

  const fields = { target_message_uuid: uuid, last_seen_user_message_uuid: view.lastUuid ?? uuid };
  const reply = await firstValueFrom(connection.request('rewind_conversation', fields));
  if (!reply.rewound) throw refused(reply.error);
  view.lastUuid = reply.precedingAssistantUuid ?? undefined;
  const isUnstoredFork = machine.options.forkSession && !machine.state.resume.isStored;
  machine.post({ ...rewound, forkAt: isUnstoredFork ? (view.lastUuid ?? null) : undefined });
  if (files) await rewindFiles(false);
}
