// What a form asks for, and how its texts become values and errors.
import { attempt } from "../../util/errors.ts";

/** The fields that were filled in. */
export type Values = Record<string, unknown>;

/** Errors by the name of their field. One that belongs to no field has the name "". */
export type Errors = Record<string, string>;

export interface Field {
  /** The API's name for it, by which the server's errors are matched to it. */
  name: string;
  label: string;
  hint?: string;
  /**
   * An `amount` is a number above 0, a `count` a whole one, and a `whole` may also be 0. A `list` has an item on each
   * line. The default is one line of text.
   */
  kind?: "multiline" | "command" | "password" | "amount" | "count" | "whole" | "checkbox" | "list" | "json";
  /** Makes it a menu of these values, each with its label. */
  options?: Record<string, string>;
  /** The folded part of the form that it is in. */
  section?: string;
  initial?: string | boolean;
  /** What a ticked checkbox sends, if not `true`. */
  checkedValue?: unknown;
  /** Leaves it out of the values unless it differs from `initial`. */
  onlyIfChanged?: boolean;
  disabled?: boolean;
  placeholder?: string;
  /** What to say if it is left blank. Without this it is optional. */
  required?: string;
  /** The field that may be filled in instead. */
  or?: string;
  /** The field without which it means nothing. */
  needs?: string;
  /** Returns what is wrong with a value, if anything. */
  check?(value: unknown): string | undefined;
}

export function readFields(fields: Field[], data: FormData): { values: Values; errors: Errors } {
  const textOf = (name = ""): string => String(data.get(name) ?? "").trim();
  const whyUnfit = (field: Field, value: unknown): string | undefined => {
    if (!textOf(field.name)) return textOf(field.or) ? undefined : field.required;
    const lacking = fields.find(({ name }) => name === field.needs && !textOf(name));
    return lacking ? `This needs “${lacking.label}” too.` : whyInvalid(field, value) ?? field.check?.(value);
  };
  const values: Values = {};
  const errors: Errors = {};
  for (const field of fields) {
    const text = textOf(field.name);
    const value = text ? parse(field, text) : undefined;
    const error = whyUnfit(field, value);
    if (error) errors[field.name] = error;
    if (!field.onlyIfChanged || value !== String(field.initial).trim()) values[field.name] = value;
  }
  return { values, errors };
}

function parse({ kind, checkedValue = true }: Field, text: string): unknown {
  switch (kind) {
    case "checkbox":
      return checkedValue;
    case "list":
      return text.split("\n").map((line) => line.trim()).filter(Boolean);
    case "json":
      return attempt(() => JSON.parse(text));
    case "amount":
    case "count":
    case "whole":
      // Only a plain decimal is taken, since "1,500" means different sums in different countries.
      return Number(/^\$? ?(\d*\.?\d+)$/.exec(text)?.[1]);
    default:
      return text;
  }
}

function whyInvalid({ kind }: Field, value: unknown): string | undefined {
  if (kind === "amount" && !(Number(value) > 0)) return "Enter a number above 0, such as 5 or 0.50.";
  if (kind === "count" && !(Number.isSafeInteger(value) && Number(value) > 0)) return "Enter a whole number above 0.";
  if (kind === "whole" && !Number.isSafeInteger(value)) return "Enter a whole number.";
  if (kind === "json" && value === undefined) return "Enter valid JSON.";
}

/** The API starts each complaint with the key that it is about, as in "verify: …; pr.labels[2]: …". */
export function errorsByField(fields: Field[], message: string): Errors {
  const errors: Errors = {};
  for (const complaint of message.split(/; (?=[\w.[\]]+: )/)) {
    const [, key = "", text = ""] = /^([\w.]+)[\w.[\]]*: (.*)/s.exec(complaint) ?? [];
    const name = [key, key.split(".")[0]].find((each) => fields.some(({ name }) => name === each)) ?? "";
    errors[name] = [errors[name], name ? text : complaint].filter(Boolean).join(" ");
  }
  return errors;
}
