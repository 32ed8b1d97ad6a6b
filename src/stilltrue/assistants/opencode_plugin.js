// Connects OpenCode to stilltrue. Written by `stilltrue mcp install opencode`, and removed by `--remove`.
import { execFile } from "node:child_process";

const COMMANDS = {};
const TIMEOUT_MS = 10000;

export const Stilltrue = async ({ client, directory }) => {
  const briefed = new Set();
  // By conversation: the user's last prompt, and the text parts of the latest reply to it.
  const turns = new Map();

  // Resolves to the context that the hook adds, or to "". It never fails.
  const run = (command, conversation, fields) =>
    new Promise((resolve) => {
      if (!command) return resolve("");
      const hook = execFile(command[0], command.slice(1), { timeout: TIMEOUT_MS, windowsHide: true }, (_, output) => {
        try {
          resolve(JSON.parse(output).hookSpecificOutput.additionalContext);
        } catch {
          resolve("");
        }
      });
      hook.stdin.on("error", () => {});
      hook.stdin.end(JSON.stringify({ session_id: conversation, cwd: directory, ...fields }));
    }).catch(() => "");

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored);
      const session = await client.session.get({ path: { id: sessionID } }).catch(() => null);
      // A subagent's prompts are written by the assistant, and not by the user.
      if (!typed.length || session?.data?.parentID) return;
      turns.set(sessionID, { prompt: message.id, reply: null, parts: new Map() });
      const brief = briefed.has(sessionID) ? "" : await run(COMMANDS.start, sessionID, {});
      briefed.add(sessionID);
      const facts = await run(COMMANDS.prompt, sessionID, { prompt: typed.map((part) => part.text).join("\n\n") });
      const text = [brief, facts].filter(Boolean).join("\n");
      const id = `${typed.at(-1).id}m`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    event: async ({ event: { type, properties } }) => {
      const part = properties?.part;
      const conversation = part?.sessionID ?? properties?.sessionID;
      const turn = turns.get(conversation);
      if (type === "session.compacted") briefed.delete(conversation);
      if (!turn) return;
      if (type === "message.part.updated" && part.type === "text" && !part.synthetic && part.messageID !== turn.prompt) {
        if (turn.reply !== part.messageID) turn.parts.clear();
        turn.reply = part.messageID;
        turn.parts.set(part.id, part.text);
      } else if (type === "session.idle") {
        turns.delete(conversation);
        await run(COMMANDS.reply, conversation, { last_assistant_message: [...turn.parts.values()].join("\n\n") });
      }
    },
  };
};
