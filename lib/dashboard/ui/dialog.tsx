import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form, type FormProps } from "./form.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal dialog. The browser keeps the focus inside it, closes it on Escape, and then gives the focus back. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    return () => element.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

export function CloseButton({ onClose }: { onClose(): void }): VNode {
  // The double click that opened the dialog must not also close it.
  return <button type="button" onClick={(event) => event.detail > 1 || onClose()}>Close</button>;
}

/** A dialog that only has something to say. */
export function MessageDialog({ children, ...dialog }: DialogProps): VNode {
  return (
    <Dialog {...dialog}>
      {children}
      <div class="buttons">
        <CloseButton onClose={dialog.onClose} />
      </div>
    </Dialog>
  );
}

/** Says which flag would let the server do what it does not allow. */
export function ForbiddenDialog({ flag, ...dialog }: Omit<DialogProps, "children"> & { flag: string }): VNode {
  return (
    <MessageDialog {...dialog}>
      <p>
        This server does not allow that. Start it with <code>helix serve {flag}</code>.
      </p>
    </MessageDialog>
  );
}

/** A form in a dialog, which closes once the form has been accepted. Its children go above the fields. */
export function FormDialog(
  { title, onClose, children, onSubmit, ...form }: FormProps & Omit<DialogProps, "children">,
): VNode {
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <Form {...form} onSubmit={(values) => onSubmit(values).then(onClose)}>
        <CloseButton onClose={onClose} />
      </Form>
    </Dialog>
  );
}

interface DialogButtonProps {
  label: string;
  primary?: boolean;
  /** Draws the dialog, given the function that closes it. */
  children(close: () => void): ComponentChildren;
}

export function DialogButton({ label, primary, children }: DialogButtonProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={primary ? "primary" : ""} onClick={() => setOpen(true)}>{label}</button>
      {open && children(() => setOpen(false))}
    </>
  );
}
