"""A throwaway PostgreSQL server on loopback, for the SQL benchmark and the export tests."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

ATTEMPTS = 5

# PostgreSQL hangs under the runtime that `make sanitize` preloads.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}


def binaries():
    """The folder of the server's programs, or None."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    folders = (path.parent for path in on_path + debian if path.with_name("pg_ctl").exists())
    return next(folders, None)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def as_owner(folder):
    """The arguments with which subprocess runs a program in `folder`. The server refuses root."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    import pwd

    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": folder, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def start(run, log):
    """The port. Another process may take a free one first, so several are tried."""
    for _ in range(ATTEMPTS):
        port = free_port()
        options = f"-h 127.0.0.1 -p {port} -F -c unix_socket_directories=''"
        if run("pg_ctl", "start", "-w", "-l", log, "-o", options, check=False).returncode == 0:
            return port
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")


@contextmanager
def connection():
    """Connect to a new cluster, which is stopped and removed afterwards."""
    import psycopg

    programs, password = binaries(), secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="spinney-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        owner = as_owner(folder)

        def run(program, *arguments, check=True):
            command = [programs / program, "-D", folder / "data", *arguments]
            return subprocess.run(
                command, capture_output=True, check=check, env=_ENVIRONMENT, **owner
            )

        login = ["-U", "spinney", "-A", "scram-sha-256", "--pwfile", folder / "password"]
        run("initdb", *login, "-E", "UTF8", "--no-locale", "--no-sync")
        try:
            port = start(run, folder / "log")
            address = {"host": "127.0.0.1", "hostaddr": "127.0.0.1", "port": port}
            with psycopg.connect(
                **address, dbname="postgres", user="spinney", password=password, autocommit=True
            ) as connected:
                yield connected
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate", check=False)
