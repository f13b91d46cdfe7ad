import type { VNode } from "preact";
import type { Variation } from "../../fleet/protocol/diff-group.ts";
import { plural } from "../../util/text.ts";
import { revealed } from "../diff/diff-view.tsx";
import { href } from "../router.ts";
import { Disclosure, ShowMore } from "../ui/page.tsx";

const AT_FIRST = 6;
const MAX_NAMED = 4;

/** The lines and paths in which the jobs of a group differ, each with the jobs that have it. */
export function Variations({ fleet, varies }: { fleet: string; varies: Variation[] }): VNode | null {
  if (!varies.length) return null;
  const summary = <strong>What varies, in {plural(varies.length, "place")}</strong>;
  return (
    <Disclosure class="card file varies" summary={summary} startsOpen>
      <ShowMore items={varies} step={AT_FIRST}>
        {({ path, kind, values }, at) => (
          <div key={at} class="variation">
            <p class="detail path">{kind === "path" ? "The file's path" : revealed(path)}</p>
            <ShowMore items={values} step={AT_FIRST}>
              {({ text, jobs }) => (
                <div key={text} class={`line ${kind}`}>
                  <span class="code">{revealed(text)}</span>
                  <span class="who">
                    {jobs.slice(0, jobs.length > MAX_NAMED ? 1 : MAX_NAMED).map((name) => (
                      <a key={name} href={href(["fleets", fleet, name])}>{name}</a>
                    ))}
                    {jobs.length > MAX_NAMED && `and ${(jobs.length - 1).toLocaleString("en")} more`}
                  </span>
                </div>
              )}
            </ShowMore>
          </div>
        )}
      </ShowMore>
    </Disclosure>
  );
}
