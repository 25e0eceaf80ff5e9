export const Signet = async ({ directory }) => {
  const startContext = new Map();
  const notes = new Map();
  const subagents = new Set();
  const call = (event, id, more) => hook(event, { session_id: id, cwd: directory, ...more });

  return {
    "chat.message": harmless(async ({ sessionID }, { message, parts }) => {
      if (subagents.has(sessionID)) return;
      if (!startContext.has(sessionID)) {
        // System text is not stored, so even a resumed session starts with none.
        startContext.set(sessionID, await call("session-start", sessionID, { source: "clear" }));
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await call("user-prompt-submit", sessionID, { prompt: typed });
      if (!text) return;
      // Parts are ordered by id: this one follows the last.
      const id = `${parts.at(-1).id}signet`;
      parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    }),

    "experimental.chat.system.transform": harmless(({ sessionID }, { system }) => {
      if (startContext.get(sessionID)) system.push(startContext.get(sessionID));
    }),

    "experimental.session.compacting": harmless(async ({ sessionID }) => {
      if (!startContext.has(sessionID)) return;
      await call("pre-compaction", sessionID);
      startContext.set(sessionID, await call("session-start", sessionID, { source: "compact" }));
    }),

    // Throwing is how a plugin denies a call.
    "tool.execute.before": async (input, output) => {
      const deny = await harmless(async ({ tool, sessionID, callID }, { args }) => {
        const session = { session_id: sessionID, cwd: directory };
        const advice = await beforeTool({ ...session, tool_name: tool, tool_input: args });
        if (advice.note) notes.set(callID, advice.note);
        return advice.deny;
      })(input, output);
      if (deny) throw new Error(deny);
    },

    "tool.execute.after": harmless(async ({ tool, sessionID, callID, args }, result) => {
      const texts = [notes.get(callID)];
      notes.delete(callID);
      if (result.metadata?.exit) {
        const tool_response = `Exit code ${result.metadata.exit}\n${result.output}`;
        const sent = { tool_name: tool, tool_input: args, tool_response };
        texts.push(await call("post-tool", sessionID, sent));
      }
      if (texts.some(Boolean)) result.output = [result.output, ...texts].filter(Boolean).join("\n\n");
    }),

    event: harmless(async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.idle") await call("checkpoint", properties.sessionID);
    }),

    dispose: harmless(async () => {
      await Promise.all([...startContext.keys()].map((id) => call("session-end", id)));
    }),
  };
};
