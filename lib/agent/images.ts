import type { Message } from "../core/message.ts";
import type { ModelError } from "../core/model.ts";
import type { Agent } from "./agent.ts";

/** No provider has an error code for a refused image, and llama.cpp answers 500, so the message must tell. */
const ABOUT_IMAGES = /image|\bvision|multi-?modal/i;
const NOT_SHOWN = "[The provider refused a request with this image, so it is not shown. Use a command to inspect it.]";

/**
 * Marks the history's images as refused if the error may be about them, and returns whether any were newly marked.
 * A damaged image, or any image for a model that reads only text, would otherwise fail every later request.
 */
export function noteRefusedImages(agent: Agent, { code, message }: ModelError): boolean {
  if (code !== "rejected" && code !== "unavailable" || !ABOUT_IMAGES.test(message)) return false;
  const { state, refusedImages } = agent;
  const images = state.messages.flatMap((message) => message.role === "tool" ? message.images ?? [] : []);
  if (images.every((image) => refusedImages.has(image))) return false;
  for (const image of images) refusedImages.add(image);
  agent.warn(`The images so far are left out of further requests. ${message}`);
  return true;
}

/** Returns the history with a note in place of each refused image. */
export function withoutRefusedImages({ state, refusedImages }: Agent): Message[] {
  if (!refusedImages.size) return state.messages;
  return state.messages.map((message) => {
    if (message.role !== "tool" || !message.images?.some((image) => refusedImages.has(image))) return message;
    return { ...message, text: `${message.text}\n${NOT_SHOWN}`, images: undefined };
  });
}
