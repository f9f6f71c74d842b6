"""The `model:` and `router:` sections of keepgate.yaml."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, model_validator

LOCAL = "local"


class _Section(BaseModel):
    # An input is hidden because people paste keys into the wrong field.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class Price(_Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelSettings(_Section):
    name: str = Field(min_length=1)
    base_url: str | None = Field(default=None, pattern=r"^https?://[^\s/]+\S*$")
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The variable that holds the key, in place of OPENAI_API_KEY."""
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    timeout: float = Field(default=120, gt=0)
    """Seconds to wait for one request."""
    price: Price | None = None

    @property
    def is_local(self) -> bool:
        """Whether keepgate serves the model itself. With a `base_url`, `local` is a name like any other."""
        return self.name == LOCAL and self.base_url is None


class RouterSettings(_Section):
    neighbours: Path
    """Labelled messages, from the project folder."""
    embedding_model: str | None = Field(default=None, min_length=1)
    """A model at the chat endpoint's /embeddings. Without one, texts are embedded on this machine."""
    labels: tuple[str, ...] = ()
    """Answers to allow besides those of the neighbours and exemplars."""

    @model_validator(mode="after")
    def _refuse_blank_labels(self) -> RouterSettings:
        if not all(label.strip() for label in self.labels):
            raise ValueError("a label is blank")
        return self
