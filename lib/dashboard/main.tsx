// This folder is the dashboard: a Preact page that the build puts inside the binary. It is a client of the HTTP API,
// and shows all text from models and repositories as text.
import { render, type VNode } from "preact";
import { useErrorBoundary, useState } from "preact/hooks";
import { ID_PATTERN } from "../core/format.ts";
import { messageOf } from "../util/errors.ts";
import { session, signInWithCode, signOut } from "./data/client.ts";
import { connection, startLiveUpdates } from "./data/live.ts";
import { useStore } from "./data/store.ts";
import { FleetList } from "./fleets/fleet-list.tsx";
import { FleetPage } from "./fleets/fleet-page.tsx";
import { JobPage } from "./fleets/job-page.tsx";
import { href, replace, useRestoredPlace, useRoute } from "./router.ts";
import { RunList } from "./runs/run-list.tsx";
import { RunPage } from "./runs/run-page.tsx";
import { SignIn } from "./sign-in.tsx";
import { keepFocus } from "./ui/focus.ts";
import { Problem } from "./ui/page.tsx";
import { ShortcutHelp, useShortcuts } from "./ui/shortcuts.tsx";

const CONNECTION_NOTICES = {
  ok: "",
  down: "The server does not answer. This page may be out of date, and will catch up when it is back.",
  blocked: "Live updates and transcripts cannot get through. A proxy in front of helix must pass on WebSockets.",
};

function App(): VNode {
  const { token, reason } = useStore(session);
  const notice = CONNECTION_NOTICES[useStore(connection)];
  const route = useRoute();
  useRestoredPlace(route);
  return (
    <>
      <header class="top-bar">
        <a class="brand" href="#/fleets">
          <img src="icon.svg" alt="" width="20" height="20" />helix
        </a>
        {token && <Navigation section={route.path[0] === "runs" ? "runs" : "fleets"} />}
      </header>
      <div role="status">{token && notice && <p class="connection">{notice}</p>}</div>
      <main tabIndex={-1}>
        {token ? <Page key={route.path.join("/")} path={route.path} /> : <SignIn reason={reason} />}
      </main>
    </>
  );
}

function Navigation({ section }: { section: string }): VNode {
  const [showsHelp, setShowsHelp] = useState(false);
  useShortcuts({ "?": () => setShowsHelp(true) });
  return (
    <>
      <nav aria-label="Main">
        <a href="#/fleets" aria-current={section === "fleets" && "page"}>Fleets</a>
        <a href="#/runs" aria-current={section === "runs" && "page"}>Runs</a>
      </nav>
      <button type="button" class="plain wide-only" onClick={() => setShowsHelp(true)}>Shortcuts</button>
      <button type="button" class="plain" onClick={() => signOut()}>Sign out</button>
      {showsHelp && <ShortcutHelp onClose={() => setShowsHelp(false)} />}
    </>
  );
}

function Page({ path: [section = "fleets", id, part] }: { path: string[] }): VNode {
  const [error] = useErrorBoundary((error) => console.error(error));
  if (error) return <Problem title="This page cannot be drawn" message={messageOf(error)} />;
  // An id goes into a request's path, and anyone could have written the link that it came from.
  const ids = section === "runs" ? [id, part] : [id];
  if (!["runs", "fleets"].includes(section) || ids.some((id) => id && !ID_PATTERN.test(id))) {
    return <Problem title="Not found" message="There is no page at this address." />;
  }
  if (section === "runs") return id ? <RunPage top={id} shown={part ?? id} /> : <RunList />;
  if (!id) return <FleetList />;
  return part ? <JobPage fleet={id} name={part} /> : <FleetPage fleet={id} />;
}

async function useCodeInAddress(): Promise<void> {
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  if (!code) return;
  replace(href(["fleets"]));
  await signInWithCode(code);
}

addEventListener("hashchange", useCodeInAddress);
await useCodeInAddress();
startLiveUpdates();
keepFocus();
render(<App />, document.body);
