"""Give each text to one annotator: confirming is a toggle, so a second would undo the first."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from .remote import Remote, by_key


def share_out(remote: Remote, pending: Collection[str]) -> list[str]:
    """Share the texts with these keys among the project's members, and say where each starts."""
    members = remote.client.get(f"{remote.path}/members")
    team = {
        each["username"]: each["user"] for each in members if each["rolename"] != "project_admin"
    }
    names, examples = sorted(team), remote.examples()
    ours = {each["id"] for key, each in by_key(examples).items() if key in pending}
    waiting = [each for each in examples if each["id"] in ours and not each["is_confirmed"]]
    # From 1.8.5, a member sees only the texts that are assigned to them.
    assigns = any("assignments" in each for each in waiting)
    page = f"{remote.client.url}/{remote.path}/sequence-labeling?page="
    queue = f"{page}1&isChecked=false"
    if len(team) < (1 if assigns else 2):
        return [queue]
    shares = defaultdict(list)
    for number, example in enumerate(waiting):
        if (name := _owner(example)) not in team:
            _give(remote, example, name := names[number * len(names) // len(waiting)], team[name])
        shares[name].append(example)
    pages = {example["id"]: number for number, example in enumerate(examples, 1)}
    return [
        f"{name}, {len(own)} of them: " + (queue if assigns else f"{page}{pages[own[0]['id']]}")
        for name, own in sorted(shares.items())
    ] or [queue]


def _owner(example: Any) -> str | None:
    if "assignments" in example:
        return next((each["assignee"] for each in reversed(example["assignments"])), None)
    return example["meta"].get("for")


def _give(remote: Remote, example: Any, name: str, user: int) -> None:
    if "assignments" not in example:
        meta = {"for": name} | example["meta"] | {"for": name}
        remote.client.patch(f"{remote.path}/examples/{example['id']}", meta=meta)
    elif all(each["assignee_id"] != user for each in example["assignments"]):
        remote.client.post(f"{remote.path}/assignments", example=example["id"], assignee=user)
