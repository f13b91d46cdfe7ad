import type { VNode } from "preact";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";
const BOX = "M4 2h8a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2V4a2 2 0 0 1 2-2";

/** Strokes on a grid of 16 by 16. */
const PATHS = {
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
  check: "M3 8.5l3.25 3.25L13 5",
  chevron: "M6 4l4 4-4 4",
  circle: CIRCLE,
  clock: `${CIRCLE}M8 4.75V8l2 1.5`,
  cross: "M4 4l8 8M12 4l-8 8",
  dash: "M4 8h8",
  eye: "M1.5 8C3 5 5.25 3.5 8 3.5S13 5 14.5 8C13 11 10.75 12.5 8 12.5S3 11 1.5 8M8 7a1 1 0 1 0 0 2a1 1 0 0 0 0-2",
  flag: "M3.5 14V2.5h9l-2 3.25 2 3.25h-9",
  info: `${CIRCLE}M8 7.5V11M8 5v.01`,
  lock: "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  merge: "M4.5 2.5v11M4.5 4c0 3 2.5 5 5.5 5m1.5-1.5a1.5 1.5 0 1 0 0 3a1.5 1.5 0 0 0 0-3",
  pause: "M6 4v8M10 4v8",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  spinner: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  ticked: `${BOX}M5.25 8.25l2 2 3.5-4.25`,
  unticked: BOX,
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
