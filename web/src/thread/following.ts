import { type RefCallback, useCallback, useEffect, useRef, useState } from 'react';

const NEAR_END = 40;

/**
 * Keeps an element scrolled to the bottom, until the user scrolls up or expands something. A change
 * of `anchor` scrolls to the bottom again.
 */
export function useFollowing(anchor: unknown): {
  attach: RefCallback<HTMLElement>;
  isBehind: boolean;
  catchUp(): void;
} {
  const state = useRef<{ element?: HTMLElement; follows: boolean }>({ follows: true });
  const [isBehind, setIsBehind] = useState(false);

  const catchUp = useCallback(() => {
    state.current.follows = true;
    state.current.element?.scrollTo({ top: state.current.element.scrollHeight });
  }, []);

  const attach = useCallback(
    (element: HTMLElement) => {
      state.current.element = element;
      const isAtEnd = (): boolean =>
        element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;
      let lastTop = 0;
      element.onscroll = () => {
        state.current.follows =
          isAtEnd() || (state.current.follows && element.scrollTop >= lastTop);
        lastTop = element.scrollTop;
        setIsBehind(!state.current.follows);
      };
      element.onclick = ({ target }) => {
        if ((target as Element).closest('.fold-title, .earlier')) state.current.follows = false;
      };
      const observer = new ResizeObserver(() => {
        state.current.follows ||= isAtEnd();
        if (state.current.follows) catchUp();
        setIsBehind(!state.current.follows);
      });
      for (const it of [element, ...element.children]) observer.observe(it);
      return () => observer.disconnect();
    },
    [catchUp],
  );

  useEffect(() => {
    if (anchor) catchUp();
  }, [anchor, catchUp]);
  return { attach, isBehind, catchUp };
}
