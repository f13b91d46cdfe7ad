// The one form. It cannot be sent twice, and it shows each error, its own or the server's, beside the field at fault.
import type { ComponentChildren, TargetedEvent, VNode } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { messageOf } from "../../util/errors.ts";

export type Value = string | number | boolean;
/** The fields that were filled in. */
export type Values = Record<string, Value | undefined>;

export interface Field {
  /** The API's name for it, by which the server's errors are matched to it. */
  name: string;
  label: string;
  hint?: string;
  /** An `amount` is a number above 0, and a `count` is a whole one. The default is one line of text. */
  kind?: "multiline" | "command" | "password" | "amount" | "count" | "checkbox";
  /** Makes it a menu of these values, each with its label. */
  options?: Record<string, string>;
  initial?: Value;
  /** What a ticked checkbox sends, if not `true`. */
  checkedValue?: Value;
  /** Leaves it out of the values unless it differs from `initial`. */
  onlyIfChanged?: boolean;
  disabled?: boolean;
  placeholder?: string;
  /** What to say if it is left blank. Without this it is optional. */
  required?: string;
  /** Returns what is wrong with a value, if anything. */
  check?(value: Value): string | undefined;
}

export interface FormProps {
  fields: Field[];
  /** The label of the button that sends it. */
  action: string;
  destructive?: boolean;
  onSubmit(values: Values): Promise<unknown>;
  /** More buttons. */
  children?: ComponentChildren;
}

/** Errors by the name of their field. One that belongs to no field has the name "". */
type Errors = Record<string, string>;

export function Form({ fields, action, destructive, onSubmit, children }: FormProps): VNode {
  const [errors, setErrors] = useState<Errors>({});
  const [busy, setBusy] = useState(false);
  // State changes only at the next render, which a second click can beat.
  const sending = useRef(false);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (sending.current) return;
    const form = event.currentTarget;
    const show = (errors: Errors): void => {
      setErrors(errors);
      const first = fields.find(({ name }) => errors[name]);
      const control = first && form.elements.namedItem(first.name) as HTMLElement;
      control?.focus({ preventScroll: true });
      control?.scrollIntoView({ block: "center" });
    };
    const { values, errors } = readFields(fields, new FormData(form));
    show(errors);
    if (Object.keys(errors).length) return;

    setBusy(sending.current = true);
    await onSubmit(values).then(() => form.reset(), (error) => show(errorsByField(fields, messageOf(error))));
    setBusy(sending.current = false);
  }

  return (
    <form noValidate onSubmit={submit} onKeyDown={submitOnControlEnter}>
      {fields.map((field) => <FieldView key={field.name} field={field} error={errors[field.name]} busy={busy} />)}
      {errors[""] && <p class="field-error" role="alert">{errors[""]}</p>}
      <div class="buttons">
        {children}
        <button
          type="submit"
          class={destructive ? "destructive" : "primary"}
          aria-disabled={busy}
          onClick={ignoreRepeat}
        >
          {action}
        </button>
      </div>
    </form>
  );
}

/** The second click of a double click may come after a quick answer, or may be the one that just opened this form. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

function submitOnControlEnter(event: KeyboardEvent): void {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  (event.currentTarget as HTMLFormElement).requestSubmit();
}

interface FieldProps {
  field: Field;
  error?: string;
  /** Set while the form is being sent. What is typed then would be lost when it is cleared. */
  busy: boolean;
}

function FieldView({ field, error, busy }: FieldProps): VNode {
  const id = useId();
  return (
    <div class={`field ${field.kind ?? ""}`}>
      <label for={id}>{field.label}</label>
      <Control field={field} id={id} error={error} busy={busy} />
      <div id={`${id}-notes`} class="notes">
        {error && <p class="field-error" role="alert">{error}</p>}
        {field.hint && <p class="hint">{field.hint}</p>}
      </div>
    </div>
  );
}

function Control({ field, id, error, busy }: FieldProps & { id: string }): VNode {
  const { name, kind, options, placeholder, required } = field;
  // A live update must not replace what a field began with.
  const [initial] = useState(field.initial);
  const common = {
    id,
    name,
    "aria-invalid": Boolean(error),
    "aria-describedby": `${id}-notes`,
    required: Boolean(required),
  };
  if (kind === "checkbox") {
    return <input {...common} type="checkbox" disabled={field.disabled} defaultChecked={Boolean(initial)} />;
  }
  if (options) {
    return (
      <select {...common}>
        {Object.entries(options).map(([value, label]) => <option key={value} value={value}>{label}</option>)}
      </select>
    );
  }
  const text = { ...common, placeholder, defaultValue: String(initial ?? ""), autocomplete: "off", readOnly: busy };
  if (kind === "multiline") return <textarea {...text} rows={3} />;
  // An input would drop the line breaks of a command that has some.
  if (kind === "command") return <textarea {...text} rows={1} spellcheck={false} autocapitalize="off" />;
  if (kind === "password") return <input {...text} type="password" />;
  return <input {...text} type="text" inputMode={kind && "decimal"} spellcheck={false} autocapitalize="off" />;
}

function readFields(fields: Field[], data: FormData): { values: Values; errors: Errors } {
  const values: Values = {};
  const errors: Errors = {};
  for (const field of fields) {
    const text = String(data.get(field.name) ?? "").trim();
    const value = text ? parse(field, text) : undefined;
    const error = value === undefined ? field.required : whyInvalid(field, value) ?? field.check?.(value);
    if (error) errors[field.name] = error;
    if (!field.onlyIfChanged || value !== String(field.initial).trim()) values[field.name] = value;
  }
  return { values, errors };
}

function parse({ kind, checkedValue = true }: Field, text: string): Value {
  if (kind === "checkbox") return checkedValue;
  if (kind !== "amount" && kind !== "count") return text;
  // Only a plain decimal is taken, since "1,500" means different sums in different countries.
  return Number(/^\$? ?(\d*\.?\d+)$/.exec(text)?.[1]);
}

function whyInvalid({ kind }: Field, value: Value): string | undefined {
  if (kind === "amount" && !(Number(value) > 0)) return "Enter a number above 0, such as 5 or 0.50.";
  if (kind === "count" && !(Number.isSafeInteger(value) && Number(value) > 0)) return "Enter a whole number above 0.";
}

/** The API starts each complaint with the key that it is about, as in "verify: …; repos[2]: …". */
function errorsByField(fields: Field[], message: string): Errors {
  const errors: Errors = {};
  for (const complaint of message.split(/; (?=[\w.[\]]+: )/)) {
    const [, key, text = ""] = /^(\w+)[\w.[\]]*: (.*)/s.exec(complaint) ?? [];
    const name = fields.find(({ name }) => name === key)?.name ?? "";
    errors[name] = [errors[name], name ? text : complaint].filter(Boolean).join(" ");
  }
  return errors;
}
