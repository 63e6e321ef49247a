export const Agora = async ({ client, directory }) => {
  const sessions = new Map()
  const headless = process.argv.slice(2).includes("run") // it exits as soon as it is idle

  // A subagent has a session of its own, and works from its parent's seat.
  async function find(id) {
    const found = await client.session.get({ path: { id } }).catch(() => undefined)
    const parent = found?.data?.parentID
    if (parent) return { seat: (await session(parent)).seat, more: { agent_id: id } }
    const seat = new Seat(id, directory)
    await seat.start("startup")
    return { seat, more: {} }
  }

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, find(id))
    return sessions.get(id)
  }

  function prompt({ id, choice }, text) {
    const body = { ...choice, parts: [{ type: "text", text }] }
    client.session.promptAsync({ path: { id }, body }).catch(() => {})
  }

  // From `agora start --resume`. Later, since no request is served until the plugins have loaded.
  const { AGORA_FIRST_PROMPT: first, AGORA_CONVERSATION: resumed } = process.env
  delete process.env.AGORA_FIRST_PROMPT
  if (first && resumed) setTimeout(() => prompt({ id: resumed }, first))

  return {
    async config(config) {
      config.mcp ??= {}
      config.mcp.agora ??= { type: "local", command: [PROGRAM, "mcp"] }
    },

    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.AGORA_SESSION = (await session(sessionID)).seat.id
    },

    async "chat.message"({ sessionID, agent, model }, { parts }) {
      const { seat, more } = await session(sessionID)
      const part = parts.find((part) => part.type === "text")
      if (more.agent_id || !part) return
      seat.hush()
      // A wake keeps the person's choice, so that it cannot end plan mode.
      seat.choice = { agent, model }
      seat.interrupted = false
      seat.failure = undefined
      const text = await seat.news("UserPromptSubmit", { prompt: part.text })
      if (text) parts.push({ ...part, id: `${part.id}a`, text, synthetic: true })
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const { seat, more } = await session(sessionID)
      const denied = await seat.check(tool, args, more)
      if (denied) throw new Error(denied)
    },

    async "tool.execute.after"({ tool, sessionID }, result) {
      if (!result) return
      const { seat, more } = await session(sessionID)
      const text = await seat.news("PostToolUse", { tool_name: tool, ...more })
      if (text && result.content) result.content.push({ type: "text", text })
      else if (text) result.output += `\n\n${text}`
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      const { seat, more } = await session(sessionID)
      if (!more.agent_id) seat.lastWords = text
    },

    async event({ event: { type, properties } }) {
      if (!sessions.has(properties?.sessionID)) return
      const { seat, more } = await session(properties.sessionID)
      if (type === "permission.asked") {
        const tool_input = { command: properties.patterns?.join(" ") }
        await seat.ask("PermissionRequest", { tool_name: properties.permission, tool_input })
      }
      if (more.agent_id) return
      // Whoever pressed Escape, or met a provider's error, does not want the turn to go on.
      if (type === "session.error") {
        seat.interrupted = true
        seat.failure = properties.error?.name === "MessageAbortedError" ? undefined : properties.error
      }
      if (type === "session.compacted") await seat.start("compact")
      if (type === "session.idle") {
        const reason = await seat.stop(!headless && !seat.interrupted)
        if (seat.failure) {
          const { statusCode, message } = seat.failure.data ?? {}
          const error = statusCode === 429 ? "rate_limit" : seat.failure.name
          await seat.ask("StopFailure", { error, last_assistant_message: message })
        }
        if (reason) prompt(seat, reason)
        else if (!headless) seat.listen((line) => prompt(seat, line))
      }
    },

    async dispose() {
      for (const { seat, more } of await Promise.all(sessions.values())) {
        if (!more.agent_id) await seat.end("other")
      }
    },
  }
}
