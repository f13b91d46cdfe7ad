import { fullText, replyText } from "../core/message.ts";
import type { StoredEvent } from "../core/protocol/events.ts";
import { titleOf } from "../core/tool.ts";
import { el } from "./dom.ts";

/** One agent's events, as a conversation. */
export class Transcript {
  readonly node = el("div", { className: "transcript" });
  readonly #calls = new Map<string, HTMLElement>();

  add({ type, data }: StoredEvent): void {
    switch (type) {
      case "user.message":
        return this.#say(data.source === "user" || data.source === "queue" ? "User" : "helix", data.text);
      case "model.replied":
        return this.#say("Model", replyText(data.parts));
      case "tool.started": {
        const call = el(
          "details",
          {},
          el("summary", {}, data.title ?? titleOf(data.name, data.input)),
          el("pre", {}, JSON.stringify(data.input, null, 2)),
        );
        this.#calls.set(data.call, call);
        return this.node.append(call);
      }
      case "tool.finished":
        if (data.isError) this.#calls.get(data.call)?.firstElementChild?.classList.add("error");
        return this.#calls.get(data.call)?.append(el("pre", { tabIndex: 0 }, fullText({ role: "user", ...data })));
      case "verify.started":
        return this.#say("Verify", data.command);
      case "project.switched":
        return this.#say("Switched to", data.workdir);
      case "history.compacted":
        return this.#say("Compacted", data.summary ?? "Old tool output was dropped.", "quiet");
      case "warning":
        return this.#say("Warning", data.message, "warning");
      case "run.finished":
        return this.#say(`Ended: ${data.error?.code}`, data.error?.message ?? "", "error");
    }
  }

  #say(who: string, text: string, className = ""): void {
    if (text) this.node.append(el("p", { className }, el("b", {}, who), text));
  }
}
