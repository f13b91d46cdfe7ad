import * as z from "zod";
import { explainIssues } from "../lib/core/schema.ts";
import type { Declaration, Tool } from "../lib/core/tool.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import { normaliseInput, type Properties } from "./spellings.ts";

interface Definition<Input extends z.ZodObject>
  extends Pick<Tool<z.output<Input>>, "name" | "description" | "effect" | "choosesFrom" | "run"> {
  /** It is a function because making every tool's schema would delay the first request. */
  input(): Input;
  /** Keys of the input that it takes but does not show, since every request would pay for them. */
  unlisted?: Properties;
  declare?(input: z.output<Input>): Declaration;
}

/** Makes a built-in tool, whose one schema both describes and checks its input. */
export function defineTool<Input extends z.ZodObject>({ input, unlisted = {}, ...tool }: Definition<Input>): Tool {
  let schema: Record<string, unknown> | undefined;
  let parser: Input | undefined;
  const listed = (): z.ZodObject =>
    z.object(Object.fromEntries(Object.entries(input().shape).filter(([key]) => !unlisted[key])));
  const getSchema = (): Record<string, unknown> => schema ??= jsonSchemaOf(tool.name, listed);
  return {
    declare: () => ({}),
    ...tool,
    origin: "builtin",
    get schema() {
      return getSchema();
    },
    parse(value) {
      parser ??= input();
      const properties = { ...getSchema().properties as Properties, ...unlisted };
      const { data, error } = parser.safeParse(normaliseInput(value, properties));
      if (error) throw new Error(explainIssues(error.issues));
      return data;
    },
  };
}
