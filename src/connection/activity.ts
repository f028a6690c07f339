import type { Frame } from '../events/claude-event.js';

/** What the CLI is busy with, as far as its frames tell. */
export class Activity {
  /** Whether a background task may still start a turn. */
  hasHadBackgroundTasks = false;
  hasHadBackgroundAgents = false;
  hasBackgroundAgents = false;
  #unstartedPrompt: string | undefined;
  #isRunning = false;

  /** No turn is queued or running, and no subagent. A background command may be. */
  get isQuiet(): boolean {
    return this.#unstartedPrompt === undefined && !this.#isRunning;
  }

  onSend(uuid: string): void {
    this.#unstartedPrompt = uuid;
  }

  /** Gives whether the CLI has just become quiet, or busy. */
  observe(frame: Frame): boolean {
    if (frame.type !== 'system' && frame.type !== 'command_lifecycle') return false;
    const wasQuiet = this.isQuiet;
    if (frame.type === 'command_lifecycle') {
      if (frame.state !== 'queued' && frame.command_uuid === this.#unstartedPrompt) this.#unstartedPrompt = undefined;
      if (frame.state === 'started') this.#isRunning = true;
    } else if (frame.subtype === 'session_state_changed') {
      this.#isRunning = frame.state !== 'idle';
    } else if (frame.subtype === 'background_tasks_changed') {
      this.hasBackgroundAgents = frame.tasks.some(({ task_type }) => task_type !== 'local_bash');
      this.hasHadBackgroundAgents ||= this.hasBackgroundAgents;
      this.hasHadBackgroundTasks ||= frame.tasks.length > 0;
    }
    return this.isQuiet !== wasQuiet;
  }
}
