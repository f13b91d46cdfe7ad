import type { VNode } from "preact";
import { signIn } from "./data/client.ts";
import { Form } from "./ui/form.tsx";
import { Notice, useTitle } from "./ui/page.tsx";

export function SignIn({ reason }: { reason?: string }): VNode {
  useTitle("Sign in");
  return (
    <section class="card centred">
      <h1>Sign in</h1>
      {reason && <Notice tone="warning">{reason}</Notice>}
      <p class="quiet">
        Open the link that <code>helix serve</code> printed, or paste the token from <code>~/.helix/api-token</code>.
      </p>
      <Form
        fields={[{ name: "token", label: "Token", kind: "password", required: "Paste the token." }]}
        action="Sign in"
        onSubmit={({ token }) => signIn(String(token))}
      />
    </section>
  );
}
