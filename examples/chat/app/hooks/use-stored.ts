import { useEffect, useState } from 'react';

/** State that outlasts a reload of this tab. */
export function useStored<Value>(key: string, initial: Value) {
  const [value, setValue] = useState<Value>(() => JSON.parse(sessionStorage.getItem(key) ?? 'null') ?? initial);
  useEffect(() => {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // The storage is full. The value still lasts until a reload.
    }
  }, [key, value]);
  return [value, setValue] as const;
}
