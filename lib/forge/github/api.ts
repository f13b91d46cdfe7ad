// Where GitHub's API is, and what every request to it carries.
import type { Api } from "../http.ts";

const HEADERS = { "accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28" };

/** Tells GitHub's own service from an Enterprise Server. */
export function isHosted(url: string): boolean {
  const { host } = new URL(url);
  return host === "github.com" || host.endsWith(".ghe.com");
}

/** GitHub's own hosts serve the API from a subdomain, and Enterprise Server from a path. */
export function apiOf(url: string): Api {
  const root = isHosted(url) ? `${url.replace("://", "://api.")}/` : `${url}/api/v3/`;
  return { root, pageSizeParameter: "per_page", headers: HEADERS };
}
