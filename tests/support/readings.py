"""What a reader made of a session, as a person would ask for it."""


def said(memory, session):
    assert memory.sync().gaps == []
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def work(cli, session):
    assert cli.json("sync")["gaps"] == []
    return cli.json("show", session.id, "--work")


def fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]
