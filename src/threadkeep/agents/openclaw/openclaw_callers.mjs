// Who is speaking on an OpenClaw gateway, spelled as threadkeep reads it from OpenClaw's own store.
// Written by `threadkeep setup`.

const PEER_KINDS = ["direct", "dm", "group", "channel"];
const OWNER_CHANNELS = ["webchat", "cli", "tui", "internal"];
// A chat may have ordered these, so they are never taken for the owner's.
const UNATTENDED = ["subagent", "acp", "cron", "hook"];

/** `{channel, peer}`, `{owner: true}`, or null if the context does not say. Both hooks and tools have one. */
export function partyOf(context) {
  const key = context.sessionKey ?? "";
  const parts = key.replace(/^agent:[^:]*:/i, "").split(":");
  if (!key || UNATTENDED.includes(parts[0])) return null;
  const kind = parts.slice(0, -1).slice(0, 3).findIndex((part) => PEER_KINDS.includes(part));
  const delivery = context.deliveryContext ?? {};
  const named = context.messageChannel ?? context.channel ?? context.messageProvider ?? delivery.channel;
  const channel = named && !OWNER_CHANNELS.includes(named) ? named : undefined;
  if (kind >= 0) return { channel: kind ? parts[0] : channel, peer: parts.slice(kind + 1).join(":") };
  // People's direct messages may share the main session, whose key names nobody.
  if (channel) {
    const peer = String(context.requesterSenderId ?? context.senderId ?? delivery.to ?? "");
    return peer ? { channel, peer: peer.startsWith(`${channel}:`) ? peer.slice(channel.length + 1) : peer } : null;
  }
  return (context.senderIsOwner ?? named) ? { owner: true } : null;
}
