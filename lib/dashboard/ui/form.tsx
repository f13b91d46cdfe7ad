// The one form. It cannot be sent twice, and it shows each error, its own or the server's, beside the field at fault.
import type { ComponentChildren, TargetedEvent, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../util/errors.ts";
import { dropDraft, readDraft, saveDraft } from "../data/drafts.ts";
import { FieldView } from "./field-view.tsx";
import { type Errors, errorsByField, type Field, readFields, type Values } from "./field.ts";
import { Icon } from "./icon.tsx";

export interface FormProps {
  fields: Field[];
  /** The label of the button that sends it. */
  action: string;
  destructive?: boolean;
  /** The name under which what is typed is kept until it has been sent. */
  draft?: string;
  onSubmit(values: Values): Promise<unknown>;
  /** More buttons. */
  children?: ComponentChildren;
}

export function Form({ fields, action, destructive, draft, onSubmit, children }: FormProps): VNode {
  const [errors, setErrors] = useState<Errors>({});
  const [busy, setBusy] = useState(false);
  // State changes only at the next render, which a second click can beat.
  const sending = useRef(false);
  const element = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => void (draft && element.current && restore(element.current, draft)), [draft]);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (sending.current) return;
    const form = event.currentTarget;
    const show = (errors: Errors): void => {
      setErrors(errors);
      const [first] = fields.flatMap(({ name }) => errors[name] ? reveal(form, name) ?? [] : []);
      first?.focus({ preventScroll: true });
      first?.scrollIntoView({ block: "center" });
    };
    const { values, errors } = readFields(fields, new FormData(form));
    show(errors);
    if (Object.keys(errors).length) return;

    setBusy(sending.current = true);
    try {
      await onSubmit(values);
      form.reset();
      if (draft) dropDraft(draft);
    } catch (error) {
      show(errorsByField(fields, messageOf(error)));
    }
    setBusy(sending.current = false);
  }

  function keep({ target }: Event): void {
    const { name, type, value, checked } = target as HTMLInputElement;
    if (draft) saveDraft(draft, name, type === "checkbox" && !checked ? "" : value);
  }

  const draw = (field: Field): VNode => (
    <FieldView key={field.name} field={field} error={errors[field.name]} busy={busy} />
  );
  return (
    <form ref={element} noValidate onSubmit={submit} onInput={keep} onKeyDown={submitOnControlEnter}>
      {[...Map.groupBy(fields, ({ section }) => section)].map(([section, own]) =>
        section ? <Section key={section} title={section}>{own.map(draw)}</Section> : own.map(draw)
      )}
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

/** Unlike a `Disclosure`, it draws what is folded away, since that is sent too. */
function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <details class="form-section">
      <summary>
        <Icon name="chevron" />
        {title}
      </summary>
      <div class="stack">{children}</div>
    </details>
  );
}

/** Returns a field's control, with its section unfolded. */
function reveal(form: HTMLFormElement, name: string): HTMLInputElement | null {
  const control = form.elements.namedItem(name) as HTMLInputElement | null;
  control?.closest("details")?.setAttribute("open", "");
  return control;
}

function restore(form: HTMLFormElement, draft: string): void {
  for (const [name, text] of Object.entries(readDraft(draft))) {
    const control = reveal(form, name);
    if (control?.type === "checkbox") control.checked = Boolean(text);
    else if (control) control.value = text;
  }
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
