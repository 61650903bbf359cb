"""What a reader made of a session, as a person would ask for it."""


def said(memory, session):
    assert memory.sync().gaps == []
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def work(cli, session):
    assert cli.json("sync")["gaps"] == []
    return cli.json("show", session.id, "--work")


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def labelled(memory, session):
    assert memory.sync().gaps == []
    return [(message.role, message.label, message.text) for message in memory.show(session.id).messages]


def typed(memory, session):
    return [text for role, text in said(memory, session) if role == "user"]


def spent(cli, session):
    """For each model: input, output, cache read and cost."""
    rows = work(cli, session)["usage"]
    return {row["model"]: (row["input"], row["output"], row["cache_read"], row["cost"]) for row in rows}


def outcomes(cli, session):
    return [(run["text"], run["failed"], run["exit_code"]) for run in work(cli, session)["commands"]]


def spawned(cli, session):
    """The id of the sub-agent that each call started, or None."""
    return [call["subagent"] and call["subagent"].partition(":")[2] for call in work(cli, session)["calls"]]
