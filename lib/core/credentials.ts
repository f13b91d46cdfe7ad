// Recognises credentials, by the name that holds one or by the look of its value. Variables, headers and settings files
// are all judged here.
import { attempt } from "../util/errors.ts";

/** These count at the end of any word, as in PGPASSWORD. The short ones count only as words of their own. */
const CREDENTIAL_WORD =
  /(token|secrets?|password|passwd|passphrase|credentials?|(api|access|secret|private)keys?)$|^(auth|authorization|keys?|pass|pw|pat|jwt|creds|cookie|webhook)$/;
/** A name that ends in one of these describes a credential, and does not hold it. */
const DESCRIBING_WORD =
  /^(url|uri|endpoint|host|port|domain|registry|index|region|name|user|username|type|mode|method|providers?|helper|length|limit|count|size|ttl|timeout|expiry)$/;
const OTHER_NAMES =
  /^(\w+_PWD|BW_SESSION|OP_SESSION_\w+|\w*WEBHOOK_URL|SSHPASS|BUNDLE_(?!(BUILD|MIRROR|LOCAL|GEM|PATH)__)\w+__\w+)$/;
const HARMLESS_KEY = /(public|cache|sort|primary|partition)[-_]?key/i;
const SWITCH_VALUE = /^(true|false|yes|no|on|off|0|1|)$/i;

/** The kinds of token that their issuers mark with a prefix. */
const KNOWN_TOKEN = new RegExp(
  [
    /\b(?:gh[pousr]_|npm_|hf_|dop_v1_|[rs]k_live_)[A-Za-z0-9]{24,}/,
    /\b(?:github_pat_|gl(?:pat|dt|rt|cbt|ptt)-|pypi-Ag|xox[abprs]-|hvs\.|AIza|sk-(?:ant|proj|svcacct|or)-)[\w-]{20,}/,
    /\bsk-[A-Za-z0-9]{32,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}/,
    /-----BEGIN [A-Z ]*PRIVATE KEY[^]*?(?:-----END [A-Z ]*-----|$)/,
  ].map((kind) => kind.source).join("|"),
  "g",
);
/**
 * The login of a URL. A password may hold a slash, but a port may not. A long user name with no password is a token,
 * unless it is SSH's, or begins the path too, as an organisation's does at Azure DevOps.
 */
const URL_LOGIN =
  /(?<=:\/\/)(?:[^\s/@:"'<>[]*:([^\s/"'<>]+|(?![\d$/])[^\s@"'<>]{1,200})|(?<!ssh:\/\/)([\w%-]{20,})(?=@)(?!@[^\s/]*\/\2\/))@/g;
/** The password in a connection string that is no URL, as Go's MySQL driver and Oracle's have them. */
const DRIVER_PASSWORD = /(?<=\w:)[^\s:@"'<>]{1,200}(?=@(?:tcp|unix)\()|(?<=:oracle:\w+:\w+\/)[^\s@"'<>]+(?=@)/g;
/** A parameter of a URL, of a connection string or of a program. */
const PARAMETER =
  /(?<=(?:password|\bpwd|api-key|(?:account|sharedaccess)key|[?&](?:\w+_)?(?:token|api_?key|secret|sig))=)[^\s&;"'<>]+/gi;
/** A reference to a variable, which package managers expand in their settings. */
const REFERENCE = /^\$\{?(?:env\.)?(\w+)\??\}?$/;

/** Tells whether a variable, a header or a setting of this name and value is a credential because of its name. */
export function isNamedCredential(name: string, value: string): boolean {
  if (SWITCH_VALUE.test(value) || HARMLESS_KEY.test(name)) return false;
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").toLowerCase().match(/[a-z]+/g) ?? [];
  return OTHER_NAMES.test(name) ||
    words.some((word) => CREDENTIAL_WORD.test(word)) && !DESCRIBING_WORD.test(words.at(-1) ?? "");
}

/** Returns the credentials that show in a text by their look. */
export function credentialsIn(text: string): string[] {
  const found: string[] = [];
  withoutShownCredentials(text, (credential) => {
    found.push(credential);
    return true;
  });
  return found;
}

/** Removes the credentials that show in a text by their look. `removes` is asked about each. A URL keeps its host. */
export function withoutShownCredentials(text: string, removes: (credential: string) => boolean = () => true): string {
  const remove = (match: string, credential = match): string => removes(credential) ? "" : match;
  return text
    .replace(URL_LOGIN, (login, password, token) => remove(login, password ?? token))
    .replace(DRIVER_PASSWORD, (password) => remove(password))
    .replace(PARAMETER, (value) => remove(value))
    .replace(KNOWN_TOKEN, (token) => remove(token));
}

/** Returns the values to hide of a variable, a header or a setting. A path only leads to a credential, and is none. */
export function secretsOf(name: string, value: string): string[] {
  const shown = credentialsIn(value).flatMap((found) => [found, attempt(() => decodeURIComponent(found)) ?? found]);
  const isPath = /^[~.]?\//.test(value) && !/^[A-Za-z0-9+/=]{32,}$/.test(value);
  return isNamedCredential(name, value) && !isPath ? [value.replace(/^(Bearer|Basic) /i, ""), ...shown] : shown;
}

/** Returns the name of the variable if the text is only a reference to one, such as `${NPM_TOKEN}`. */
export function referencedVariable(text: string): string | undefined {
  return REFERENCE.exec(text)?.[1];
}
