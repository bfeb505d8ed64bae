"""A chat model behind an OpenAI-compatible endpoint, as a tool."""

from autopilot.backends.inference.backend import InferenceBackend

__all__ = ["InferenceBackend"]
