// Written by `signet connect`, which replaces any edit. `signet disconnect` removes it.
import { execFile } from "node:child_process";

const SIGNET = "{signet}";
const OPTIONS = ["--harness", "{harness}", "--workspace", "{workspace}"];
const DEADLINE_MS = 5000;

// Resolves to what `signet hook` printed, or to "" if it failed or was late. Never rejects.
function hook(event, payload) {
  let timer;
  return new Promise((resolve) => {
    const args = ["hook", event, ...OPTIONS];
    const child = execFile(SIGNET, args, (error, stdout) => resolve(error ? "" : stdout.trim()));
    timer = setTimeout(() => {
      resolve("");
      child.kill("SIGKILL");
    }, DEADLINE_MS);
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
  })
    .catch(() => "")
    .finally(() => clearTimeout(timer));
}

// What Signet says before a tool runs: `deny` is a reason to stop it, and `note` goes with its result.
async function beforeTool(payload) {
  return JSON.parse((await hook("pre-tool", payload)) || "{}");
}

// A handler that throws can fail the user's turn.
function harmless(handler) {
  return async (...args) => {
    try {
      return await handler(...args);
    } catch {
      return undefined;
    }
  };
}
