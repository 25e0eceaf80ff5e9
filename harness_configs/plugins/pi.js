export default function signet(pi) {
  let started;
  let source = "startup";
  const notes = new Map();

  function call(event, { cwd, sessionManager }, more) {
    const session_id = sessionManager.getSessionId();
    return hook(event, { session_id, cwd, transcript_path: sessionManager.getSessionFile(), ...more });
  }

  // Start context goes with a prompt, which covers every way of opening or switching a session.
  async function beforePrompt({ prompt }, context) {
    const texts = [];
    if (started !== context.sessionManager.getSessionId()) {
      texts.push(await call("session-start", context, { source }));
      started = context.sessionManager.getSessionId();
      source = "startup";
    }
    texts.push(await call("user-prompt-submit", context, { prompt }));
    const content = texts.filter(Boolean).join("\n\n");
    return content ? { message: { customType: "signet", content, display: false } } : undefined;
  }

  async function beforeCall({ toolName, toolCallId, input }, { cwd, sessionManager }) {
    const session = { session_id: sessionManager.getSessionId(), cwd };
    const { deny, note } = await beforeTool({ ...session, tool_name: toolName, tool_input: input });
    if (note) notes.set(toolCallId, note);
    return deny ? { block: true, reason: deny } : undefined;
  }

  async function afterCall({ toolName, toolCallId, input, content, isError }, context) {
    const texts = [notes.get(toolCallId)];
    notes.delete(toolCallId);
    if (isError) {
      const tool_response = content.map((part) => part.text ?? "").join("\n");
      const sent = { tool_name: toolName, tool_input: input, tool_response };
      texts.push(await call("post-tool", context, sent));
    }
    const added = texts.filter(Boolean).map((text) => ({ type: "text", text }));
    return added.length ? { content: [...content, ...added] } : undefined;
  }

  function afterCompaction() {
    started = undefined;
    source = "compact";
  }

  const report = (event) => harmless(async (_, context) => void (await call(event, context)));

  pi.on("before_agent_start", harmless(beforePrompt));
  pi.on("tool_call", harmless(beforeCall));
  pi.on("tool_result", harmless(afterCall));
  pi.on("agent_end", report("checkpoint"));
  pi.on("session_before_compact", report("pre-compaction"));
  pi.on("session_compact", afterCompaction);
  pi.on("session_shutdown", report("session-end"));
}
