"""Gymnasium both ways.

`serve`, or `python -m perturb.gymnasium ENV_ID`, offers a Gymnasium environment to the
orchestrator. `RemoteEnv` and `RemoteVectorEnv` open any daemon's environment as Gymnasium's.
"""

from perturb.gymnasium._remote import RemoteEnv, RemoteVectorEnv
from perturb.gymnasium._serve import serve

__all__ = ["RemoteEnv", "RemoteVectorEnv", "serve"]
