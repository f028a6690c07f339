import { useEffect, useState } from 'react';

/** The address names the chat, so a reload or a second tab finds the same one. */
function idInAddress(): string {
  const named = new URLSearchParams(location.search).get('chat') ?? '';
  const id = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(named) ? named : crypto.randomUUID();
  history.replaceState(null, '', `?chat=${id}`);
  return id;
}

/** The open chat, and a function that opens another, or with no id a new one. */
export function useChatId(): [string, (id?: string) => void] {
  const [id, setId] = useState(idInAddress);
  useEffect(() => {
    const follow = () => setId(idInAddress());
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);

  function open(next: string = crypto.randomUUID()) {
    history.pushState(null, '', `?chat=${next}`);
    setId(next);
  }
  return [id, open];
}
