"""Makes tox 4 run its commands on the patched code, with the reporters, and without installing anything.

An environment that the user has made is used as it is. Any other runs with the programs on PATH.
"""

from __future__ import annotations

import csv
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fathom_report import NESTED

HERE = os.path.dirname(os.path.abspath(__file__))
PASSED_ON = ("HOME", "CI", "NO_COLOR")


def attach(api: Any) -> None:
    if NESTED in os.environ:
        return
    set_up, make_request = api.ToxEnv.setup, api.ExecuteRequest
    # The folders with the project's code, by the folder of the environment.
    sources: dict[str, list[str]] = {}
    planned: list[list[list[str]]] = []

    def setup(env: Any) -> None:
        if env.name == env.core["provision_tox_env"] and not is_made(env.env_dir):
            set_up(env)
            return
        env._platform_check()
        if not is_made(env.env_dir) and env.options.env.is_default_list:
            skip_if_needless(env, planned)
        for folder in (env.env_tmp_dir, env.env_log_dir, env.core["temp_dir"]):
            folder.mkdir(parents=True, exist_ok=True)
        env._paths = [env.env_dir / "bin"]
        sources[str(env.env_dir)] = source_folders(env)

    def request(cmd: Any, cwd: Any, env: dict[str, str], *args: Any, **kwargs: Any) -> Any:
        folder = env.get("TOX_ENV_DIR", "")
        if folder not in sources:
            return make_request(cmd, cwd, env, *args, **kwargs)
        own = {name: value for name, value in os.environ.items() if name.startswith("FATHOM_") or name in PASSED_ON}
        path = [HERE, *filter(None, [env.get("PYTHONPATH")]), *sources[folder]]
        env = {**own, **env, "PYTHONPATH": os.pathsep.join(path)}
        if not is_made(Path(folder)):
            cmd, kwargs["allow"] = [on_path(str(cmd[0]), folder), *cmd[1:]], None
        return make_request(cmd, cwd, env, *args, **kwargs)

    api.ToxEnv.setup, api.ExecuteRequest = setup, request


def is_made(folder: Path) -> bool:
    return (folder / "bin" / "python").exists()


def skip_if_needless(env: Any, planned: list[list[list[str]]]) -> None:
    """Keeps the default list from repeating its commands with one Python for each version that it names."""
    from tox.tox_env.errors import Skip

    if any(is_made(env.core["work_dir"] / name) for name in env.core["env_list"]):
        raise Skip("Fathom runs only the environments that tox has made")
    commands = [[arg.replace(env.name, "") for arg in command.args] for command in env.conf["commands"]]
    if commands in planned:
        raise Skip("an earlier environment has run the same commands")
    planned.append(commands)


def on_path(program: str, folder: str) -> str:
    """Returns what stands in for a program of an environment that does not exist."""
    name = os.path.basename(program) if program.startswith(folder) else program
    return "python3" if name == "python" and not shutil.which(name) else name


def source_folders(env: Any) -> list[str]:
    """Returns the folders that must come before the copy of the project which tox once installed."""
    root: Path = env.core["tox_root"]
    if "package" in env.conf and env.conf["package"] == "skip":
        return []
    names = set(installed_modules(env.env_dir))
    folders = [folder for folder in (root / "src", root, *sorted(root.glob("[!.]*/"))) if folder.is_dir()]
    found = [next((folder for folder in folders if has_module(folder, name)), None) for name in sorted(names)]
    return [str(folder) for folder in dict.fromkeys(found) if folder] or [str(folders[0])]


def has_module(folder: Path, name: str) -> bool:
    return (folder / name).is_file() or any((folder / name).glob("**/*.py"))


def installed_modules(env_dir: Path) -> Iterator[str]:
    """Yields the top files and folders of the distributions that were installed from a file, as the project is."""
    for origin in env_dir.glob("lib/*/site-packages/*.dist-info/direct_url.json"):
        with open(origin.with_name("RECORD"), encoding="utf-8") as record:
            files = [row[0] for row in csv.reader(record) if row]
        yield from (file.split("/")[0] for file in files if file.endswith(".py") and not file.startswith(".."))
