// Makes an order fit for another machine, which has neither the submitter's clones nor its credentials.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { withoutCredentials } from "../../core/secrets.ts";
import { savePack } from "../../git/changes.ts";
import { isUrl } from "../../git/clone.ts";
import type { FleetContext } from "../context.ts";
import type { JobOrder, Order } from "../work/order.ts";
import { encodeFiles, type SentOrder, versionOf } from "./wire.ts";

/** `folder` is for a pack, while it is being made. */
export async function forWorkers({ runtime, signal }: FleetContext, order: Order, folder: string): Promise<SentOrder> {
  const v = versionOf(order);
  if ("examples" in order) {
    return { ...order, v, examples: order.examples.map((example) => ({ ...example, order: portable(example.order) })) };
  }
  if (!order.round?.isUnpushed) return { ...portable(order), v };
  const pack = join(folder, "start.pack");
  mkdirSync(folder, { recursive: true });
  await savePack(runtime.git(order.checkout!, signal), pack, [order.round.start], [order.base]);
  return { ...portable(order), v, startPack: encodeFiles([pack])[0] };
}

function portable(order: JobOrder): JobOrder {
  const { repo, checkout, remote } = order;
  // helix's own clone of a URL means nothing to a worker.
  return { ...order, checkout: isUrl(repo) ? undefined : checkout, remote: remote && withoutCredentials(remote) };
}
