export default function (pi) {
  let seat

  pi.on("session_start", async ({ reason }, context) => {
    seat = new Seat(context.sessionManager.getSessionId(), context.cwd)
    await seat.start(reason === "resume" ? "resume" : "startup")
  })

  pi.on("session_compact", () => seat.start("compact"))

  pi.on("before_agent_start", async ({ prompt }) => {
    seat.hush()
    const content = await seat.news("UserPromptSubmit", { prompt })
    if (content) return { message: { customType: "agora", content, display: false } }
  })

  pi.on("tool_call", async ({ toolName, input }) => {
    const reason = await seat.check(toolName, input)
    if (reason) return { block: true, reason }
  })

  pi.on("tool_result", async (event) => {
    const text = await seat.news("PostToolUse", { tool_name: event.toolName })
    if (text) return { content: [...event.content, { type: "text", text }] }
  })

  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return
    seat.lastWords = message.content.map((part) => part.text ?? "").join("\n")
  })

  // pi skips this event when the person has interrupted the turn.
  pi.on("agent_before_settle", async ({ entries }) => {
    const content = await seat.stop(true)
    const entry = { type: "custom_message", customType: "agora", content, display: true }
    if (content) return { entries: [...entries, entry], continue: true }
  })

  pi.on("agent_settled", async ({ aborted }, context) => {
    if (aborted) await seat.stop(false)
    if (context.hasUI) seat.listen((line) => pi.sendUserMessage(line, { deliverAs: "followUp" }))
  })

  // A reload is the same session, which keeps its claims.
  pi.on("session_shutdown", ({ reason }) => (reason === "reload" ? seat?.hush() : seat?.end("other")))
}
