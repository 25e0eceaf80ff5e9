"""Every weight in the ranking: the `[ranking]` table of signet.toml. Zero turns an arm off."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Weight = Annotated[float, Field(ge=0, le=100, allow_inf_nan=False)]


class Weights(BaseModel):
    """In points. Each arm scores a passage from about 0 to 1, and the points are summed."""

    model_config = ConfigDict(extra="forbid")

    words: Weight = Field(default=5.0, description="The query's words in the passage (BM25).")
    nearby_words: Weight = Field(default=5.0, description="Those found only in its neighbours.")
    session_words: Weight = Field(default=1.6, description="Those in its whole session.")
    meaning: Weight = Field(default=4.5, description="The passage's likeness to the query.")
    nearby_meaning: Weight = Field(default=4.0, description="That of its neighbours.")
    session_meaning: Weight = Field(default=6.0, description="That of its session's best passage.")
    speaker: Weight = Field(default=2.8, description="Said by someone whom the query names.")
    time: Weight = Field(default=3.2, description="Said in a period that the query names.")
    tags: Weight = Field(default=2.0, description="Tagged with a word of the query.")
    statement: Weight = Field(default=1.0, description="Tells something, rather than asks.")
    origin: Weight = Field(default=4.0, description="Saved on purpose, or typed by the user.")
    importance: Weight = Field(default=0.5, description="Important or pinned; fades with age.")
    feedback: Weight = Field(default=2.0, description="Rated helpful or unhelpful.")
    validity: Weight = Field(default=4.0, description="Taken from a fact that does not hold yet.")
    outdated: Weight = Field(default=11.0, description="Taken from what has been superseded.")
    successor: Weight = Field(default=8.0, description="Supersedes something that fits better.")
    newer: Weight = Field(
        default=4.0, description="A statement passes an older one like it that leads by less."
    )
    further_turns: Weight = Field(
        default=0.3, description="The share of a session's score that its next best turns give."
    )
