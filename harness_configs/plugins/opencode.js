export const Signet = async ({ directory }) => {
  const startContext = new Map();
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

    event: harmless(async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subagents.add(properties.info.id);
      if (type === "session.idle") await call("checkpoint", properties.sessionID);
    }),

    dispose: harmless(async () => {
      await Promise.all([...startContext.keys()].map((id) => call("session-end", id)));
    }),
  };
};
