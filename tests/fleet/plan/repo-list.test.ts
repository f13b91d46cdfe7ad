import { expect, test } from "bun:test";
import { identityOf, withoutPage, withScheme } from "../../../lib/fleet/plan/addresses.ts";
import { parseRepoList } from "../../../lib/fleet/plan/repo-list.ts";
import { Forges } from "../../../lib/forge/forges.ts";

test.each([
  "a/one\nb/two\n",
  "# ours\r\n\r\n a/one  # first\r\nb/two",
  "a/one\rb/two\r",
  "a/one,\nb/two,\n",
  "a/one;;\n;;\nb/two;;\n",
  '"a/one",\r\n"b/two" # second\r\n',
  "'a/one',\n'b/two'\n",
  "Repository\na/one\nb/two\n",
  'Team,Repository\r\n"Pay, EU",a/one\r\nWeb #2,b/two\r\n',
  'URL;Note\na/one;"two\nlines"\n;\nb/two;1,5\n',
  "#\t Repo \n1\ta/one\n2\tb/two\n",
  "Our services,\n,\nurl,repo\nticket,a/one\nticket,\nurl,repo\nticket,b/two\n",
])("the list %j has two repositories", (text) => {
  expect(parseRepoList(text)).toEqual(["a/one", "b/two"]);
});

test("a glob's commas, a quoted name and a folder called repo stay as they are", () => {
  expect(parseRepoList('src/{a,b}\n"a, b #1"\nrepo\n')).toEqual(["src/{a,b}", "a, b #1", "repo"]);
  expect([parseRepoList("repo\n"), parseRepoList("Team,Repo\n")]).toEqual([["repo"], []]);
});

test.each([
  ["Team,Place\nPay,a/one\n", /Line 1 .* repo, repository or url/],
  ["Name\na/one\n", /header is "Name"/],
  ["a/one\nb/two, c/three\n", /Line 2/],
  ['Team,Repo\n"Pay,a/one\nWeb,b/two\n', /Row 2 .* quote/],
  ["Team,Repo\nPay, EU,a/one\n", /Row 2 .* more cells/],
])("the list %j is refused", (text, message) => {
  expect(() => parseRepoList(text)).toThrow(message);
});

const forges = new Forges({ forges: { lab: { api: "gitea", url: "http://lab.test:3000/git", tokenEnv: "T" } } }, {
  env: {},
});

test.each([
  ["https://github.com/acme/api/tree/main/src", "https://github.com/acme/api.git"],
  ["https://github.com/acme/api?tab=readme-ov-file#usage", "https://github.com/acme/api"],
  ["github.com/acme/api/pulls", "https://github.com/acme/api.git"],
  ["https://gitlab.com/acme/team/api/-/merge_requests/3", "https://gitlab.com/acme/team/api.git"],
  ["gitlab.com/acme/team/api", "https://gitlab.com/acme/team/api"],
  ["lab.test:3000/git/acme/api/src/branch/main", "http://lab.test:3000/git/acme/api.git"],
  ["https://github.com/acme/api-?", "https://github.com/acme/api-?"],
  ["https://other.test/acme/api/pulls", "https://other.test/acme/api/pulls"],
  ["github.company/acme/api", "github.company/acme/api"],
])("%s means %s", (written, address) => {
  expect(withoutPage(forges.all(), withScheme(forges.all(), written) ?? written)).toBe(address);
});

test("the ways to write one repository have one identity, and no other repository has it", () => {
  const groups = [
    ["https://github.com/acme/api", "https://GitHub.com/Acme/API.git/", "git@github.com:acme/api.git"],
    ["https://other.test/acme/api/", "git@other.test:acme/api.git", "ssh://git@other.test/acme/api"],
    ["https://other.test/acme/API"],
    ["https://other.test:8443/acme/api"],
    ["/src/api"],
    ["/src/api.git"],
  ];
  expect([...Map.groupBy(groups.flat(), (address) => identityOf(forges, address)).values()]).toEqual(groups);
});
