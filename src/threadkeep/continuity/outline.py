"""A session's prompts and outcomes, without the work between them."""

from threadkeep.base.model import Message, Transcript


def outline(transcript: Transcript) -> Transcript:
    """Each of the user's messages, and the last reply before the next."""
    kept: list[Message] = []
    for message in transcript.messages:
        if message.role == "user":
            kept.append(message)
        elif message.role == "assistant" and message.label != "reasoning":
            kept[len(kept) - bool(kept and kept[-1].role == "assistant") :] = [message]
    return transcript._replace(messages=kept)
