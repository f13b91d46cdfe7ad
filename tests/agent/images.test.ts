import { expect } from "bun:test";
import { call, httpError, scenario, script } from "../support/world.ts";

const CUT_PNG = Buffer.from("\x89PNG\r\n\x1a\ncut", "latin1");
const look = call("read_file", { path: "shot.png" });
const hasImage = ({ body }) => JSON.stringify(body).includes(CUT_PNG.toString("base64"));

scenario("an image that the provider refuses is left out, and the run goes on", async (w) => {
  w.write({ "app/shot.png": CUT_PNG });
  const replies = script(look, call("glob", { pattern: "*" }), "done");
  const model = w.model((request) => hasImage(request) ? httpError(400, "Could not process image") : replies);
  expect((await w.helix(["run", "go"])).err).toContain("Could not process image");
  expect(model.requests.map(hasImage)).toEqual([false, true, false, false]);
  expect(model.requests.at(-1).results[0]).toContain("not shown");
});

scenario("a refusal that outlasts the images fails the run", async (w) => {
  w.write({ "app/shot.png": CUT_PNG });
  const model = w.model(script(look, httpError(400, "No such vision model")));
  expect((await w.helix(["run", "go", "--json"], { exit: 1 })).json().error.code).toBe("rejected");
  expect(model.requests).toHaveLength(3);
});

scenario("an image with a side that providers refuse is scaled down, in proportion", async (w) => {
  const dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  w.write({ "app/shot.png": await new Bun.Image(Buffer.from(dot, "base64")).resize(900, 9000).png().buffer() });
  const { body } = await w.play([look]);
  const sent = Buffer.from(/image\/png;base64,([^"]+)/.exec(JSON.stringify(body))[1], "base64");
  expect(await new Bun.Image(sent).metadata()).toMatchObject({ width: 200, height: 2000 });
});
