import { dispatch } from "./lib/cli/dispatch.ts";
import { attempt } from "./lib/util/errors.ts";

// The only place that reads the working directory and the environment. The directory may have been deleted.
const launch = { cwd: attempt(() => process.cwd()) ?? process.env.PWD ?? "/nonexistent", env: { ...process.env } };

process.exit(await dispatch(process.argv.slice(2), launch));
