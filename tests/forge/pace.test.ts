import { expect, test } from "bun:test";
import { GITEA_QUOTAS } from "../../lib/forge/forges.ts";
import { Pace } from "../../lib/forge/pace.ts";

test.each([["merge", 1], ["reviews", 3]])("of three writes to Gitea's %s, %d are open at once", async (path, most) => {
  const pace = new Pace("gitea.invalid", GITEA_QUOTAS);
  const seen = [];
  let open = 0;
  const send = async () => {
    seen.push(++open);
    await Bun.sleep(1);
    open--;
  };
  const options = { signal: new AbortController().signal };
  await Promise.all(["a", "b", "c"].map((repo) => pace.run(`POST repos/org/${repo}/pulls/1/${path}`, options, send)));
  expect([seen.length, Math.max(...seen)]).toEqual([3, most]);
});
