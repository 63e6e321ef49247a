"""A real, throw-away PostgreSQL, on a private socket."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from glob import glob
from itertools import count
from pathlib import Path

import psycopg
import pytest

from support import ALL, eventually, memory

PASSWORD = "hush-Zq7x"


def _programs():
    debians = sorted(glob("/usr/lib/postgresql/*/bin"), key=lambda at: float(at.split("/")[4]))
    initdb = shutil.which("initdb", path=":".join([os.environ.get("PATH", ""), *debians[::-1]]))
    return initdb and Path(initdb).resolve().parent


class Server:
    """Agora gets an ordinary user with a password, and a database that sorts text by language."""

    def __init__(self, programs):
        self.programs = programs
        # Not under pytest's folder: a socket's path must be short, and another user must enter it.
        # In memory, because a schema is a hundred small files, each synced.
        self.folder = Path(tempfile.mkdtemp(prefix="agora-pg-", dir=memory()))
        self.process = None
        self._schemas = count(1)
        self._options = {"cwd": self.folder, "env": {"HOME": str(self.folder), "LC_ALL": "C"}}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            shutil.chown(self.folder, "nobody")
            self._options |= {"user": "nobody", "group": 65534, "extra_groups": []}

    def make(self):
        initdb = [self.programs / "initdb", "data", "-U", "admin", "-E", "UTF8", "--no-sync"]
        done = subprocess.run(initdb, capture_output=True, text=True, **self._options)
        assert not done.returncode, done.stderr
        rules = "local all admin trust\nlocal all all scram-sha-256\n"
        (self.folder / "data/pg_hba.conf").write_text(rules)
        self.start()
        with self.connect("postgres") as admin:
            admin.execute(f"CREATE USER agora PASSWORD '{PASSWORD}'")
            create = "CREATE DATABASE team OWNER agora TEMPLATE template0"
            try:
                admin.execute(f"{create} LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
            except (psycopg.errors.SyntaxError, psycopg.errors.FeatureNotSupported):
                admin.execute(create)  # before PostgreSQL 15, or built without ICU

    def start(self):
        words = ["-D", "data", "-k", self.folder, "-c", "listen_addresses=", "-N", "300"]
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", *words], stdout=log, stderr=log, **self._options
            )
        eventually(self._answers)

    def stop(self):
        """As in a crash: no checkpoint, and the next start replays the log."""
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def connect(self, database="team"):
        """As the superuser."""
        options = {"host": str(self.folder), "port": 5432, "user": "admin", "autocommit": True}
        return psycopg.connect(dbname=database, **options)

    def sql(self, statement, *values):
        with self.connect() as admin:
            cursor = admin.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def url(self, schema=None, *, password=PASSWORD, database="team"):
        """By default that of a schema that nothing has used yet."""
        schema = schema or f"square_{next(self._schemas)}"
        return f"postgresql://agora:{password}@/{database}?host={self.folder}&schema={schema}"

    def hold(self, machine, **options):
        """Put the machine's square, which has no messages yet, on a new schema. Returns its URL."""
        with machine.client(**options) as admin:
            admin.use_database(url := self.url())
        return url

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError), self.connect("postgres"):
            return True


@pytest.fixture(scope="session")
def postgres():
    """One server for each pytest process. A test that stops it starts it again."""
    if not (programs := _programs()):
        missing = "PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql"
        (pytest.fail if ALL else pytest.skip)(missing)
    server = Server(programs)
    try:
        server.make()
        yield server
    finally:
        server.stop()
        shutil.rmtree(server.folder)
