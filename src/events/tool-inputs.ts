import type { Question } from './permissions.js';

/** The input of each built-in tool that {@link isTool} knows, by the tool's name. Add to it by declaration merging. */
export interface ToolInputs {
  /** Starts a subagent. */
  Agent: {
    description: string;
    prompt: string;
    subagent_type?: string;
    model?: string;
    run_in_background?: boolean;
    name?: string;
    isolation?: 'worktree' | 'remote';
  };
  /** Asks the user. `answers` is there once the request is answered. */
  AskUserQuestion: { questions: Question[]; answers?: Record<string, string> };
  /** Runs a command. */
  Bash: {
    command: string;
    description?: string;
    timeout?: number;
    run_in_background?: boolean;
    dangerouslyDisableSandbox?: boolean;
  };
  /** Replaces text in a file. */
  Edit: { file_path: string; old_string: string; new_string: string; replace_all?: boolean };
  /** Asks for a plan to be approved. */
  ExitPlanMode: { plan?: string; planFilePath?: string };
  /** Finds files by name. */
  Glob: { pattern: string; path?: string };
  /** Searches in files. */
  Grep: {
    pattern: string;
    path?: string;
    glob?: string;
    type?: string;
    output_mode?: 'content' | 'files_with_matches' | 'count';
    '-i'?: boolean;
    context?: number;
    head_limit?: number;
    multiline?: boolean;
  };
  /** Changes a cell of a notebook. */
  NotebookEdit: {
    notebook_path: string;
    new_source: string;
    cell_id?: string;
    cell_type?: 'code' | 'markdown';
    edit_mode?: 'replace' | 'insert' | 'delete';
  };
  /** Reads a file. */
  Read: { file_path: string; offset?: number; limit?: number; pages?: string };
  /** Adds to the to-do list. */
  TaskCreate: { subject: string; description: string; activeForm?: string };
  /** Stops a background task. */
  TaskStop: { task_id?: string };
  /** Changes an item of the to-do list. */
  TaskUpdate: {
    taskId: string;
    subject?: string;
    description?: string;
    status?: 'pending' | 'in_progress' | 'completed' | 'deleted';
  };
  /** Replaces the to-do list. */
  TodoWrite: { todos: { content: string; status: 'pending' | 'in_progress' | 'completed'; activeForm: string }[] };
  /** Reads a web page. */
  WebFetch: { url: string; prompt: string };
  /** Searches the web. */
  WebSearch: { query: string; allowed_domains?: string[]; blocked_domains?: string[] };
  /** Creates or overwrites a file. */
  Write: { file_path: string; content: string };
}
