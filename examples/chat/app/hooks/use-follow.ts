import { useLayoutEffect, useRef, useState } from 'react';

/** Keeps a scrolling box at its end as its content grows, unless the reader has scrolled up. */
export function useFollow() {
  const ref = useRef<HTMLDivElement>(null);
  const [isFollowing, setFollowing] = useState(true);

  useLayoutEffect(() => {
    const box = ref.current!;
    let top = box.scrollTop;
    let hasLeft = !isFollowing;

    function readPosition() {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
      if (isAtEnd || box.scrollTop < top) hasLeft = !isAtEnd;
      top = box.scrollTop;
      setFollowing(!hasLeft);
    }

    const observer = new ResizeObserver(() => {
      readPosition();
      if (hasLeft) return;
      box.scrollTop = box.scrollHeight;
      top = box.scrollTop;
    });
    observer.observe(box);
    observer.observe(box.firstElementChild!);
    box.addEventListener('scroll', readPosition);
    return () => {
      observer.disconnect();
      box.removeEventListener('scroll', readPosition);
    };
  }, [isFollowing]);

  return { ref, isFollowing, follow: () => setFollowing(true) };
}
