"""A chat model behind an OpenAI-compatible endpoint, as a tool."""

from autopilot.backends.inference.backend import InferenceBackend
from autopilot.backends.inference.sharing import ModelRequest, add_model

__all__ = ["InferenceBackend", "ModelRequest", "add_model"]
