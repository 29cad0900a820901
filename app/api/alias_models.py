"""The shapes of the replies in `aliases`."""

from pydantic import BaseModel, Field

from ..db.aliases import Action


class Alias(BaseModel):
    featurizer: str
    alias: str
    version: int
    move: int = Field(description="The id of its last move, for `expected_move`.")
    require_tags: list[str]
    updated_at: str


class ChangeCounts(BaseModel):
    added: int
    removed: int
    changed: int = Field(description="Those that keep their name, and not their meaning.")
    reordered: bool


class MoveChanges(BaseModel):
    inputs: ChangeCounts
    features: ChangeCounts


class MovedAlias(Alias):
    """The last three are null for a new alias, and where one of the two versions cannot be loaded."""

    previous_version: int | None
    inputs_changed: bool | None = Field(description="Callers may have to send other rows.")
    features_changed: bool | None = Field(description="The previous version's model does not suit this one.")
    changes: MoveChanges | None


class AliasMove(BaseModel):
    move: int
    action: Action
    version: int | None
    previous_version: int | None
    require_tags: list[str] = Field(description="Those of the alias after this move.")
    moved_at: str
    moved_by: str | None = Field(description="The name of the key that was used.")
