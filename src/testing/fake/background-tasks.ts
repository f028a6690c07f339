import type { Frame, SystemEvent } from '../../index.js';
import { build } from '../builders/index.js';

type Started = SystemEvent & { subtype: 'task_started' };
type Ended = SystemEvent & { subtype: 'task_notification' };

export interface BackgroundTask {
  readonly id: string;
  readonly callId: string;
  readonly isCommand: boolean;
  readonly description: string;
  /** What a command has printed so far. */
  output: string;
  readonly onEnd: (status: string) => void;
}

/** The commands and subagents that one process runs in the background, and the frames that tell of them. */
export class BackgroundTasks {
  readonly #live = new Map<string, BackgroundTask>();

  constructor(private readonly emit: (frame: Frame) => void) {}

  get all(): BackgroundTask[] {
    return [...this.#live.values()];
  }

  get(id: string): BackgroundTask | undefined {
    return this.#live.get(id);
  }

  ofCall(callId: string | undefined): BackgroundTask | undefined {
    return this.all.find((task) => task.callId === callId);
  }

  start(frame: Started, onEnd: BackgroundTask['onEnd']): void {
    const { task_id: id, tool_use_id: callId = '', task_type, description } = frame;
    this.#live.set(id, { id, callId, isCommand: task_type === 'local_bash', description, output: '', onEnd });
    this.#list();
    this.emit(frame);
  }

  /** Ends a task, if it is running, with the script's frame or with only a status. */
  end(task_id: string, { status, ...fields }: Pick<Ended, 'status'>): void {
    const task = this.#live.get(task_id);
    if (!task) return;
    this.#live.delete(task_id);
    this.emit(build.system('task_updated', { task_id, patch: { status: status === 'stopped' ? 'killed' : status } }));
    this.emit(build.system('task_notification', { ...fields, task_id, tool_use_id: task.callId, status }));
    this.#list();
    task.onEnd(status);
  }

  #list(): void {
    const tasks = this.all.map(({ id, isCommand, description }) => ({
      task_id: id,
      task_type: isCommand ? 'local_bash' : 'local_agent',
      description,
    }));
    this.emit(build.system('background_tasks_changed', { tasks }));
  }
}
