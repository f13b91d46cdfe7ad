// The settings that may come from outside the process: from an API request, a fleet file or a queued job.
import * as z from "zod";
import { parseDuration } from "../util/duration.ts";
import { definedOnly } from "../util/objects.ts";
import type { duration } from "./schema.ts";
import { type RunSettings, type SchemaOf, SETTING_ROWS, type SettingKey, type SETTINGS } from "./settings.ts";
import { wholeTools } from "./tool-names.ts";

type RequestKey = { [Key in SettingKey]: typeof SETTINGS[Key]["setBy"] extends "request" ? Key : never }[SettingKey];

type RequestShape =
  & { [Key in Exclude<RequestKey, "timeoutMs">]: z.ZodOptional<SchemaOf<Key>> }
  & { timeout: z.ZodOptional<ReturnType<typeof duration>> };

const REQUEST_ROWS = SETTING_ROWS.filter(([, { setBy }]) => setBy === "request");

/** The settings of an API request or a fleet file, as a user writes them. */
export const requestSettings = z.object(
  Object.fromEntries(
    REQUEST_ROWS.map(([key, { request, schema }]) => [request?.key ?? key, (request?.schema ?? schema)().optional()]),
  ) as RequestShape,
);

export type RequestSettings = z.infer<typeof requestSettings>;

/** Takes the settings out of a checked request, in their stored form. */
export function toSettings(request: RequestSettings): RunSettings {
  const entries = REQUEST_ROWS.map(([key, row]) => [key, request[(row.request?.key ?? key) as keyof RequestSettings]]);
  const { timeout, tools } = request;
  return definedOnly({
    ...Object.fromEntries(entries),
    tools: tools && wholeTools(tools),
    timeoutMs: timeout ? parseDuration(String(timeout)) : undefined,
  });
}

/** Settings in their stored form. It refuses any key that the table lacks. */
export const settingsSchema: z.ZodObject & z.ZodType<RunSettings> = z.strictObject(
  Object.fromEntries(SETTING_ROWS.map(([key, { schema }]) => [key, schema().optional()])),
);
