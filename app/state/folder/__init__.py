"""The data folder, and the clean-up of what failed uploads and fits leave in it.

    datasets/<id>/          a dataset's files
    cache/<id>/             with a dataset store: a copy of a dataset that is kept there
    uploads/<id>.body       a request's body or a download, while it is being read
    uploads/<id>.claim      there from before a dataset's files are written until its fate is settled
    rereads/<id>/           there while a dataset that was read with other options may have leftovers
    rereads/<id>/<reading>  a typed copy that a job made, and that no version uses yet

Only a dataset with a claim is ever removed, so a service pointed at the wrong database deletes nothing but copies.
"""

from .claims import Claim
from .data_folder import DataFolder

__all__ = ["Claim", "DataFolder"]
