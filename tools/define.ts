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
  unlisted?: string[];
  declare?(input: z.output<Input>): Declaration;
}

/** Makes a built-in tool, whose one schema both describes and checks its input. */
export function defineTool<Input extends z.ZodObject>({ input, unlisted = [], ...tool }: Definition<Input>): Tool {
  let schema: Record<string, unknown> | undefined;
  let parser: Input | undefined;
  const getSchema = (): Record<string, unknown> => schema ??= jsonSchemaOf(tool.name, input);
  return {
    declare: () => ({}),
    ...tool,
    origin: "builtin",
    get schema() {
      const whole = getSchema();
      const listed = Object.entries(whole.properties as Properties).filter(([key]) => !unlisted.includes(key));
      return { ...whole, properties: Object.fromEntries(listed) };
    },
    parse(value) {
      parser ??= input();
      const { data, error } = parser.safeParse(normaliseInput(value, getSchema().properties as Properties));
      if (error) throw new Error(explainIssues(error.issues));
      return data;
    },
  };
}
