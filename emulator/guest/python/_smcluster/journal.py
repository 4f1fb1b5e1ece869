"""Reports to smcluster through the host's journal. launcher/contract/journal.hpp has the format."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


def write(
    kind: str,
    *details: object,
    argv: "Sequence[str]" = (),
    environment: "Mapping[str, str] | None" = None,
) -> None:
    path = os.environ.get("SMCLUSTER_JOURNAL")
    if path is None:
        return
    assignments = [f"{name}={value}" for name, value in (environment or {}).items()]
    fields = (kind, len(details), len(argv), len(assignments), *details, *argv, *assignments)
    try:
        # Unbuffered, so that the entry is one write, which no other process can split.
        with open(path, "ab", buffering=0) as journal:
            journal.write(os.fsencode("".join(f"{field}\0" for field in fields)))
    except (OSError, UnicodeError):
        return  # A full disk, say, must fail the script in its own calls.
