import { Gitea, NO_GITEA } from "../support/gitea.ts";
import { contract } from "./contract.ts";

contract(() => Gitea.start(), NO_GITEA);
