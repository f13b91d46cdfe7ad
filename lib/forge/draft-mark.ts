// Gitea and GitLab know a draft by a mark at the start of its title.
import type { Changes, NewPullRequest } from "./forge.ts";

type Titled = Pick<NewPullRequest, "title" | "draft">;

export class DraftMark {
  /** helix writes `mark`, and `pattern` matches each that the forge takes. */
  constructor(private readonly mark: string, private readonly pattern: RegExp) {}

  isIn(title: string): boolean {
    return this.pattern.test(title);
  }

  strip(title: string): string {
    return title.replace(this.pattern, "");
  }

  titleOf({ title, draft }: Titled): string {
    return draft && !this.isIn(title) ? `${this.mark} ${title}` : title;
  }

  /** Returns undefined if the changes leave the title alone. */
  titleAfter(pull: Titled, { title, draft }: Changes): string | undefined {
    if (title === undefined && draft === undefined) return undefined;
    return this.titleOf({ title: title ?? pull.title, draft: draft ?? pull.draft });
  }
}
