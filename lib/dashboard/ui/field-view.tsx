import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Field } from "./field.ts";

interface FieldProps {
  field: Field;
  error?: string;
  /** Set while the form is being sent. What is typed then would be lost when it is cleared. */
  busy: boolean;
}

export function FieldView({ field, error, busy }: FieldProps): VNode {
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
  if (kind === "command" || kind === "list" || kind === "json") {
    return <textarea {...text} rows={1} spellcheck={false} autocapitalize="off" />;
  }
  if (kind === "password") return <input {...text} type="password" />;
  return <input {...text} type="text" inputMode={kind && "decimal"} spellcheck={false} autocapitalize="off" />;
}
