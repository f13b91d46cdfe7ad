// helix against the protocol's own servers.
import { expect } from "bun:test";
import { BUN, packaged, startEverything, useServers } from "../support/mcp.ts";
import { call, calls, eventually, scenario } from "../support/world.ts";

const echo = call("mcp__all__echo", { message: "hello" });

for (const transport of ["stdio", "streamableHttp", "sse"]) {
  scenario(`server-everything over ${transport}: text, images, structure and bad arguments`, async (w) => {
    const all = transport === "stdio"
      ? { command: [BUN, packaged("server-everything"), "stdio"] }
      : { url: (await startEverything(w, transport)).url };
    useServers(w, { all });
    const { results, images, err } = await w.play([calls(
      ["mcp__all__echo", { message: "héllo 🌍" }],
      ["mcp__all__get-tiny-image"],
      ["mcp__all__get-structured-content", { location: "Chicago" }],
      ["mcp__all__get-resource-links", { count: 1 }],
      ["mcp__all__get-sum", { a: "one", b: 2 }],
    )]);
    expect(results[0]).toBe("Echo: héllo 🌍");
    expect(images).toEqual([expect.stringMatching(/^data:image\/png;base64,iVBOR/)]);
    expect(results[2]).toContain("temperature");
    expect(results[3]).toContain("demo://resource");
    expect(results[4]).toContain("nothing ran");
    expect(err).not.toContain("MCP");
  });
}

for (const transport of ["streamableHttp", "sse"]) {
  scenario(`a server that restarts is reached again over ${transport}`, async (w) => {
    const { child, port, url } = await startEverything(w, transport);
    useServers(w, { all: { url } });
    const restart = async () => {
      child.kill("SIGKILL");
      await child.done;
      await startEverything(w, transport, port);
      return echo;
    };
    expect((await w.play([echo, restart])).results).toEqual(["Echo: hello", "Echo: hello"]);
  });

  scenario(`a call fails when its server dies over ${transport}`, async (w) => {
    const { child, url } = await startEverything(w, transport);
    useServers(w, { all: { url } });
    const messagesHeard = () => child.out.split("POST request").length + child.err.split("Client Message").length;
    const slowCall = () => {
      const before = messagesHeard();
      eventually(() => messagesHeard() > before).then(() => Bun.sleep(100)).then(() => child.kill("SIGKILL"));
      return call("mcp__all__trigger-long-running-operation", { duration: 500, steps: 1 });
    };
    expect((await w.play([echo, slowCall])).last).toContain('The MCP server "all" failed');
  }, { seconds: 30 });
}

scenario("server-filesystem is given the project's root", async (w) => {
  w.repo("app", { "pkg/a.txt": "inside" });
  w.write({ "other/b.txt": "outside" });
  useServers(w, { fs: { command: [BUN, packaged("server-filesystem")] } });
  // The server asks for the roots once it has started, and serves calls meanwhile.
  const model = w.model((request) =>
    !request.text.includes(`Allowed directories:\n${w.path("app")}`)
      ? call("mcp__fs__list_allowed_directories")
      : request.text.includes("b.txt")
      ? "done"
      : calls(...["app/pkg/a.txt", "other/b.txt"].map((name) => ["mcp__fs__read_text_file", { path: w.path(name) }]))
  );
  await w.helix(["run", "go"], { cwd: "app/pkg" });
  expect(model.requests.at(-1).results.slice(-2)).toEqual(["inside", expect.stringContaining("Access denied")]);
});
