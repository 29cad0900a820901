"""Notes of the typed copies and drafts that a dataset's folder gains when it is read with other options."""

from contextlib import suppress
from pathlib import Path

from featurizers.formats.datasets.dataset import StoredTable

from .files import DatasetFiles, delete


class Rereads:
    def __init__(self, notes: Path, files: DatasetFiles) -> None:
        self._notes, self._files = notes, files

    def expect_leftovers(self, dataset_id: str) -> None:
        (self._notes / dataset_id).mkdir(exist_ok=True)

    def mark_unused(self, table: StoredTable) -> None:
        (self._notes / table.folder.name / table.reading).touch()

    def mark_used(self, table: StoredTable) -> None:
        (self._notes / table.folder.name / table.reading).unlink(missing_ok=True)

    def find_drafts(self) -> None:
        for draft in self._files.datasets.glob("*/readings/.*"):
            self.expect_leftovers(draft.parents[1].name)

    def sweep(self) -> None:
        for path in self._notes.iterdir():
            self.clear(next(iter(self._files.existing(path.name)), self._files.home / path.name))

    def clear(self, folder: Path) -> None:
        """Remove a dataset's drafts and unused copies, unless it is being read."""
        with self._files.unread(folder) as unread:
            if not unread:
                return
            for reading in [folder / "readings" / mark.name for mark in self._notes.glob(f"{folder.name}/*")]:
                with suppress(FileNotFoundError):  # as a draft, so that no kill leaves half a reading
                    reading.rename(reading.with_name(f".{reading.name}"))
            for path in [*folder.glob("readings/.*"), self._notes / folder.name]:
                delete(path)
