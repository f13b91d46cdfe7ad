import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 60;

/** Keeps the window at the end of a live run, until the user scrolls up. Scrolling down to the end takes it up again. */
export function useFollowedEnd(live: boolean): { following: boolean; jumpToEnd(): void } {
  const [following, setFollowing] = useState(live);
  const lastY = useRef(0);
  /** Returns whether the latest scrolling starts or stops the following, if it does either. */
  const readScroll = (): boolean | undefined => {
    const below = document.documentElement.scrollHeight - scrollY - innerHeight;
    // The window also moves up when the page gets shorter, but then nothing is left below it.
    const wentUp = scrollY < lastY.current && below > 1;
    lastY.current = scrollY;
    if (wentUp) return false;
    return live && below < NEAR_END_PX || undefined;
  };
  useLayoutEffect(() => {
    const onScroll = (): void => {
      const wanted = readScroll();
      if (wanted !== undefined) setFollowing(wanted);
    };
    addEventListener("scroll", onScroll);
    return () => removeEventListener("scroll", onScroll);
  }, [live]);
  useLayoutEffect(() => void (live && setFollowing(true)), [live]);
  useLayoutEffect(() => {
    if (!following) return;
    // The user may have scrolled up in this frame, before its event.
    if (readScroll() === false) return setFollowing(false);
    scrollTo(0, document.documentElement.scrollHeight);
    lastY.current = scrollY;
  });
  return { following, jumpToEnd: () => setFollowing(true) };
}
