import type { Observable } from 'rxjs';
import type { Frame, HookEvent, HookOutput } from '../../index.js';
import type { Mailbox } from '../../internal.js';
import type { BackgroundTasks } from './background-tasks.js';
import type { ClientRequests } from './client-requests.js';
import type { FakeRunOptions } from './log.js';
import type { SharedState, StoredConversation } from './shared-state.js';

/** What a turn needs of the process that it runs in. */
export interface Cli {
  readonly shared: SharedState;
  readonly client: ClientRequests;
  readonly tasks: BackgroundTasks;
  readonly mailbox: Mailbox;
  readonly conversation: StoredConversation;
  /** Its options as they stand now. */
  readonly options: FakeRunOptions;
  /** Writes a frame of this conversation. */
  emit(frame: Frame): void;
  /** Writes a line as it is. */
  print(line: string): void;
  hooks$(event: HookEvent, fields: object): Observable<HookOutput[]>;
  /** Puts the conversation on the disk, unless the client has turned that off. */
  store(): void;
  crash(error: unknown): void;
}
