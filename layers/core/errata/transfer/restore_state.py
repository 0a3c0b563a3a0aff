"""What a deployment remembers of the restores made into it."""

from errata.ports.store import Key, Store
from errata.storage.records import Reader, Record

RESTORE_KEY = Key("restore")
UNFINISHED = "A restore that replaces everything is unfinished, so data is missing; run it again."


class RestoreState(Record):
    space: str = "*"
    unfinished: bool = False  # a restore has begun to delete, and has not yet put the backup in place
    original: bool = True  # nothing here came from another deployment, and nothing was cleared

    def key(self) -> Key:
        return RESTORE_KEY


def restore_state(store: Store) -> RestoreState:
    return Reader(store).get(RestoreState, RESTORE_KEY) or RestoreState()
