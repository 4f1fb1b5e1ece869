"""Reports to smcluster through the host's journal. launcher/contract/journal.hpp has the format."""

import os


def write(kind: str, *details: object) -> None:
    path = os.environ.get("SMCLUSTER_JOURNAL")
    if path is None:
        return
    fields = (kind, len(details), 0, 0, *details)
    # Unbuffered, so that the entry is one write, which no other process can split.
    with open(path, "ab", buffering=0) as journal:
        journal.write("".join(f"{field}\0" for field in fields).encode())
