import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../../util/errors.ts";
import { post } from "../data/client.ts";
import { MessageDialog } from "./dialog.tsx";

/** Cancelling twice does no harm, so the button is never disabled, and every click is sent. */
export function CancelButton({ path }: { path: string }): VNode {
  const [error, setError] = useState<string>();
  const cancel = (): void => {
    post(`${path}/cancel`).catch((error) => error.message.endsWith("is not running.") || setError(messageOf(error)));
  };
  return (
    <>
      <button type="button" onClick={cancel}>Cancel</button>
      {error && (
        <MessageDialog title="It was not cancelled" onClose={() => setError(undefined)}>
          <p>{error}</p>
        </MessageDialog>
      )}
    </>
  );
}
