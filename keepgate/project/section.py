"""The base of every section of `keepgate.yaml`."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    # An input is hidden because people paste keys into the wrong field.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)
