export type Env = Record<string, string | undefined>;

/** The directory and environment that the process started with. They are read once, and passed down from the entry. */
export interface Launch {
  cwd: string;
  env: Env;
}

/** The launch, with the user's home and helix's. Both are real paths. */
export interface Host extends Launch {
  userHome: string;
  /** `$HELIX_HOME`. */
  home: string;
}
