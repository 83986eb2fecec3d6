"""A task's own way to say things: a ranking counts queries where other tasks count rows."""

import re


def in_terms_of(task: str, messages: dict[str, str]) -> dict[str, str]:
    """`in_task.TASK.words` swaps words in every message, and `in_task.TASK.KEY` stands in for a whole one."""
    prefix = f"in_task.{task}."
    own = {key.removeprefix(prefix): text for key, text in messages.items() if key.startswith(prefix)}
    if "words" not in own:
        return messages | own
    words = dict(pair.split("=") for pair in own["words"].split())
    whole_word = re.compile(rf"(?<![A-Za-z_{{])({'|'.join(words)})(?![A-Za-z_])")  # and no field's name
    return {key: whole_word.sub(lambda found: words[found[0]], text) for key, text in messages.items()} | own
