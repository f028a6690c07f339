import { createRoot } from 'react-dom/client';
import { vi } from 'vitest';

// The components of these tests render nothing, so React needs no more of a page than this.
vi.stubGlobal('window', { HTMLIFrameElement: class {} });

export const newRoot = () =>
  createRoot({ nodeType: 9, addEventListener() {}, firstChild: null, documentElement: null } as any);
