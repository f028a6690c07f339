import { useCallback, useEffect, useRef, useState } from 'react';

export interface ChatSummary {
  id: string;
  title: string;
}

export type Chats = ReturnType<typeof useChats>;

/** The saved chats, newest first. */
export function useChats() {
  const [list, setList] = useState<ChatSummary[]>([]);
  const [problem, setProblem] = useState<string>();
  const latestRequest = useRef(0);

  const refresh = useCallback(async () => {
    const request = ++latestRequest.current;
    // While the server is away the old list stands, and the header says so.
    const response = await fetch('/api/chats').catch(() => undefined);
    const chats: ChatSummary[] | undefined = response?.ok ? await response.json() : undefined;
    if (chats && request === latestRequest.current) setList(chats);
  }, []);

  useEffect(() => {
    addEventListener('focus', refresh);
    return () => removeEventListener('focus', refresh);
  }, [refresh]);

  async function change(id: string, init: RequestInit): Promise<boolean> {
    const response = await fetch(`/api/chats/${id}`, init).catch(() => undefined);
    setProblem(response?.ok ? undefined : ((await response?.text()) ?? 'The server cannot be reached.'));
    await refresh();
    return response?.ok ?? false;
  }

  return {
    list,
    problem,
    refresh,
    rename: (id: string, title: string) => change(id, { method: 'PATCH', body: JSON.stringify({ title }) }),
    remove: (id: string) => change(id, { method: 'DELETE' }),
  };
}
