const TOOLS = "Signet's tools: signet__memory_search, signet__memory_store, signet__session_search.";
const startContext = new Map();
// A tool call's context names its session by key, and has no folder.
const sessions = new Map();

function call(event, { sessionId, workspaceDir }, more) {
  return hook(event, { session_id: sessionId, cwd: workspaceDir, ...more });
}

async function beforePrompt({ prompt }, context) {
  // One person's memory is not volunteered to a group chat.
  if (/:(group|channel):/.test(context.sessionKey ?? "")) return undefined;
  sessions.set(context.sessionKey, { session_id: context.sessionId, cwd: context.workspaceDir });
  if (!startContext.has(context.sessionId)) {
    // Injected text is not stored, so even a resumed session starts with none.
    startContext.set(context.sessionId, await call("session-start", context, { source: "clear" }));
  }
  return {
    // OpenClaw hides tools behind a search, so they have to be named.
    appendSystemContext: `${startContext.get(context.sessionId)}\n\n${TOOLS}`,
    appendContext: (await call("user-prompt-submit", context, { prompt })) || undefined,
  };
}

async function beforeCall({ toolName, params }, { sessionKey }) {
  if (!sessions.has(sessionKey)) return undefined;
  const sent = { ...sessions.get(sessionKey), tool_name: toolName, tool_input: params };
  const { deny } = await beforeTool(sent);
  return deny ? { block: true, blockReason: deny } : undefined;
}

const report = (event) => harmless(async (_, context) => void (await call(event, context)));

const reportAndRestart = (event) =>
  harmless(async ({ sessionId }, context) => {
    startContext.delete(sessionId ?? context.sessionId);
    await call(event, { ...context, sessionId: sessionId ?? context.sessionId });
  });

export default {
  id: "signet",
  name: "Signet",
  register(api) {
    api.on("before_prompt_build", harmless(beforePrompt));
    api.on("before_tool_call", harmless(beforeCall));
    api.on("agent_end", report("checkpoint"));
    api.on("before_compaction", reportAndRestart("pre-compaction"));
    api.on("session_end", reportAndRestart("session-end"));
  },
};
