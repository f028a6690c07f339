import type { Observable } from 'rxjs';
import type { Mailbox } from '../../connection/mailbox.js';
import type { Frame } from '../../events/claude-event.js';
import type { HookEvent, HookOutput } from '../../options/hooks.js';
import type { Link } from './link.js';
import type { StoredConversation, World } from './world.js';

/** What a turn needs of the process that it runs in. */
export interface Cli {
  readonly world: World;
  readonly link: Link;
  readonly mailbox: Mailbox;
  readonly conversation: StoredConversation;
  /** Writes a frame of this conversation. */
  emit(frame: Frame): void;
  /** Writes a line as it is. */
  print(line: string): void;
  hooks$(event: HookEvent, fields: object): Observable<HookOutput[]>;
  /** The frame that opens a turn. */
  init(): Frame;
  /** Puts the conversation on the disk, unless the client has turned that off. */
  store(): void;
  crash(error: unknown): void;
}
