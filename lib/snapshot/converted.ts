// Works out what a committed file held on disk, where git had converted it: to CRLF, or from an LFS pointer.
import { bytesOf } from "../core/change.ts";
import { Blobs } from "../git/blobs.ts";
import { lfsPath } from "../git/lfs.ts";
import type { Checkout } from "./checkout.ts";
import { bytesSource, fileSource, type Source, type Version } from "./file-store.ts";
import type { Tools } from "./snapshot.ts";

const LFS_POINTER = /^version https:\/\/git-lfs\S+\noid sha256:([0-9a-f]{64})\n/;

/** Gives the versions in the index as they were on disk. The size that the index records shows which were converted. */
export async function asOnDisk(
  checkout: Checkout,
  tools: Tools,
  files: [path: string, version: Version | undefined][],
): Promise<Map<string, Version>> {
  const versions = new Map(files.flatMap(([path, version]) => version ? [[path, version]] : []));
  if (!versions.size) return versions;
  const blobs = new Blobs(checkout.git, [...versions.values()].flatMap(({ id }) => id ?? []));
  const sizes = await checkout.sizesOnDisk([...versions.keys()]);
  for (const [path, version] of versions) {
    const { id = "" } = version;
    const [size, blobSize] = [sizes.get(path), await blobs.sizeOf(id)];
    if (!size || blobSize === undefined || size === blobSize) continue;
    const source = converted(checkout, tools, await bytesOf(blobs.content(id)));
    if (source?.size === size) versions.set(path, { ...version, id: await tools.store.keep(source, id) });
  }
  return versions;
}

function converted({ copies, record }: Checkout, { disk }: Tools, blob: Buffer): Source | undefined {
  const text = blob.toString("latin1");
  const id = LFS_POINTER.exec(text)?.[1];
  if (!id) return bytesSource(Buffer.from(text.replace(/\r?\n/g, "\r\n"), "latin1"));
  return fileSource(disk, lfsPath(copies.common, id)) ?? fileSource(disk, lfsPath(record.gitDirs.common, id));
}
