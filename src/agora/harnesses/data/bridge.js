// Written by `agora setup`. It hands this harness's events to `agora hook`, which has the rules.
import { spawn } from "node:child_process"

const PROGRAM = "@PROGRAM@"
const HOOKS = "@HOOKS@"
const RULES = "@RULES@"

// One session's calls to Agora. None of them throws: a fault there must not stop the agent.
class Seat {
  constructor(id, cwd) {
    this.id = id
    this.cwd = cwd
    this.unsaid = [] // for the model, with the next prompt or tool result
  }

  run(event, payload = {}, signal = undefined) {
    return new Promise((resolve) => {
      const { command, seconds } = HOOKS[event]
      const child = spawn("/bin/sh", ["-c", command], { cwd: this.cwd, signal })
      const limit = setTimeout(() => child.kill(), seconds * 1000)
      const done = { out: "", err: "" }
      const end = (code) => {
        clearTimeout(limit)
        resolve({ ...done, code })
      }
      child.stdout.setEncoding("utf8").on("data", (text) => (done.out += text))
      child.stderr.setEncoding("utf8").on("data", (text) => (done.err += text))
      child.on("error", () => end(null)).on("close", end)
      child.stdin.on("error", () => {})
      const common = { session_id: this.id, cwd: this.cwd, hook_event_name: event, agora_pid: process.pid }
      child.stdin.end(JSON.stringify({ ...common, ...payload }))
    }).catch(() => ({}))
  }

  async ask(event, payload = {}) {
    try {
      const reply = JSON.parse((await this.run(event, payload)).out)
      const context = reply.hookSpecificOutput?.additionalContext
      if (context && !payload.agent_id) this.unsaid.push(context)
      return { ...reply, ...reply.hookSpecificOutput }
    } catch {
      return {}
    }
  }

  async start(source) {
    this.unsaid.push(RULES)
    await this.ask("SessionStart", { source })
  }

  async news(event, payload = {}) {
    await this.ask(event, payload)
    return payload.agent_id ? "" : this.unsaid.splice(0).join("\n\n")
  }

  // The reason, if the call is denied. A call of an Agora tool learns which session makes it.
  async check(tool_name, tool_input, more = {}) {
    if (!new RegExp(`^(${HOOKS.PreToolUse.matcher})$`).test(tool_name)) return
    const reply = await this.ask("PreToolUse", { tool_name, tool_input, ...more })
    Object.assign(tool_input, reply.updatedInput)
    return reply.permissionDecision === "deny" ? reply.permissionDecisionReason : undefined
  }

  // What to re-prompt with. A turn that cannot go on says so, and its mail stays unread.
  async stop(canGoOn) {
    const status = canGoOn ? undefined : "aborted"
    this.stopping = this.ask("Stop", { status, last_assistant_message: this.lastWords })
    this.lastWords = undefined
    const reply = await this.stopping
    return reply.decision === "block" ? reply.reason : undefined
  }

  async listen(wake) {
    this.hush()
    const { signal } = (this.listener = new AbortController())
    const { code, err } = await this.run("Idle", {}, signal)
    if (code === 2 && !signal.aborted && err.startsWith("AGORA_WAKE")) wake(err.trim())
  }

  hush() {
    this.listener?.abort()
  }

  async end(reason) {
    await this.stopping
    this.hush()
    await this.ask("SessionEnd", { reason })
  }
}
