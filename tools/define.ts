import * as z from "zod";
import { explainIssues } from "../lib/core/schema.ts";
import type { Declaration, Tool } from "../lib/core/tool.ts";
import { jsonSchemaOf } from "./json-schema.ts";

interface Definition<Input extends z.ZodObject>
  extends Pick<Tool<z.output<Input>>, "name" | "description" | "effect" | "run"> {
  input: Input;
  declare?(input: z.output<Input>): Declaration;
}

/** Makes a built-in tool, whose one schema both describes and checks its input. */
export function defineTool<Input extends z.ZodObject>({ input, ...tool }: Definition<Input>): Tool {
  let schema: Record<string, unknown> | undefined;
  return {
    declare: () => ({}),
    ...tool,
    origin: "builtin",
    get schema() {
      return schema ??= jsonSchemaOf(tool.name, input);
    },
    parse(value) {
      // Many models write null for an argument that they mean to leave out.
      const given = Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
      const { data, error } = input.safeParse(given);
      if (error) throw new Error(explainIssues(error.issues));
      return data;
    },
  };
}
