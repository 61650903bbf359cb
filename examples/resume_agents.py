"""Three agents that carry on from their checkpoints, however often the program is killed.

python examples/resume_agents.py STORE
"""

import sys

from threadkeep import Memory, NotFound

STEPS = 20


def session(memory, name, parent=None):
    try:
        return memory.open_session(name)
    except NotFound:
        return memory.create_session(name, parent)


def main(store):
    with Memory.open(store, discover=False) as memory:
        planner = session(memory, "planner")
        agents = {"planner": planner} | {name: session(memory, name, planner) for name in ("coder", "tester")}
        contexts = {name: agent.load_checkpoint() or [] for name, agent in agents.items()}
        for step in range(STEPS):
            for name, agent in agents.items():
                if len(contexts[name]) > step:
                    continue
                reply = {"role": "assistant", "content": f"{name} did step {step}"}  # Call your model here.
                # Both are safe to repeat, so a kill between them does no harm.
                agent.append(**reply, id=str(step))
                contexts[name].append(reply)
                agent.save_checkpoint(contexts[name])
                print(reply["content"], flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
