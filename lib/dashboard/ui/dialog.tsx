import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Form, type FormProps } from "./form.tsx";
import { Icon } from "./icon.tsx";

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

/** Says why the server would refuse an action. */
export function LockedDialog({ refusal, ...dialog }: Omit<DialogProps, "children"> & { refusal: string }): VNode {
  return (
    <MessageDialog {...dialog}>
      <p>{refusal}</p>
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

interface LockableButtonProps {
  label: string;
  primary?: boolean;
  /** Why the server would refuse its action. The button can still be pressed, to read that. */
  refusal?: string | null;
  onClick(): void;
}

export function LockableButton({ label, primary, refusal, onClick }: LockableButtonProps): VNode {
  const look = refusal ? "locked" : primary && "primary";
  return (
    <button type="button" class={look || undefined} title={refusal ?? undefined} onClick={onClick}>
      {refusal && <Icon name="lock" />}
      {label}
    </button>
  );
}

interface DialogButtonProps extends Omit<LockableButtonProps, "onClick"> {
  /** Draws the dialog, given the function that closes it. */
  children(close: () => void): ComponentChildren;
}

export function DialogButton({ children, ...button }: DialogButtonProps): VNode {
  // A refusal that comes while the dialog is open must not take its form away.
  const [opened, setOpened] = useState<Pick<DialogButtonProps, "refusal">>();
  const close = (): void => setOpened(undefined);
  return (
    <>
      <LockableButton {...button} onClick={() => setOpened(button)} />
      {opened?.refusal && <LockedDialog title={button.label} refusal={opened.refusal} onClose={close} />}
      {opened && !opened.refusal && children(close)}
    </>
  );
}
