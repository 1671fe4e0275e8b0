"""Learns state machines: a few stages, each with a short law and a test that ends it."""

from skillclone.stages.procedure import Procedure, learn_procedure

__all__ = ["Procedure", "learn_procedure"]
