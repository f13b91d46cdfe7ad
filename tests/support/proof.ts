// What the tests of proof share: agents that work in turns, a project with tests, and a judge.
import { nameIn } from "./fleet.ts";
import { call } from "./world.ts";

const isAnswer = (message) => message.role === "assistant" && !message.tool_calls?.length;

/** Runs one command and answers. Each time that it is sent back, it does the same with the next, if there is one. */
export const tries = (...commands) => ({ body: { messages } }) => {
  const command = commands[messages.filter(isAnswer).length];
  return command && messages.at(-1).role !== "tool" ? call("bash", { command }) : "The author is done.";
};

/** One such agent for each job, by its name. */
export const triesByJob = (commands) => (request) => tries(...[commands[nameIn(request)] ?? []].flat())(request);

export const isJudge = ({ system }) => system.includes("You review a change");
export const verdict = (pass, reason = "It is right.") => JSON.stringify({ pass, reason });

/** `sh check.sh` passes while no file is named broken. */
export const PROJECT = {
  "check.sh": "test ! -e broken\n",
  "test/add.test.js": 'test("adds", () => assert(add(2, 2) === 4));\n',
  "test/load.test.js": 'test("loads", () => assert(add));\n',
};
