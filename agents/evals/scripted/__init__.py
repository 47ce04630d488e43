"""A model server that plays a script, for testing a set-up offline."""

from agents.evals.scripted.profile import LIVE, PROFILES, Profile
from agents.evals.scripted.script import Call, Fail, Prompt, Say, Script
from agents.evals.scripted.script_file import ScriptError, load_script
from agents.evals.scripted.server import ScriptedServer

__all__ = [
    "LIVE",
    "PROFILES",
    "Call",
    "Fail",
    "Profile",
    "Prompt",
    "Say",
    "Script",
    "ScriptError",
    "ScriptedServer",
    "load_script",
]
