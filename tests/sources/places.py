"""Each kind of source, as a place whose items a test can add, edit, delete and take away."""

import subprocess


class Place:
    # What `source add` needs beside the location.
    options = {}  # noqa: RUF012

    def prepare(self, signet):
        """Such as putting a token in the vault."""

    def close(self):
        pass


class Folder(Place):
    def __init__(self, path):
        path.mkdir(parents=True)
        self.path, self.location = path, str(path)

    def add(self, *texts):
        for text in texts:
            (self.path / f"{text.replace(' ', '-')}.txt").write_text(text)
        self._last = self.path / f"{texts[-1].replace(' ', '-')}.txt"

    def edit_last(self, text):
        self._last.write_text(text)

    def delete_last(self):
        self._last.unlink()

    def break_listing(self):
        """Returns what mends it."""
        away = self.path.rename(self.path.with_name("away"))
        return lambda: away.rename(self.path)


class Repository(Place):
    def __init__(self, path):
        path.mkdir(parents=True, exist_ok=True)
        self.path, self.location = path, f"git:{path}"
        self._seconds = 1_700_000_000
        self.git("init", "--initial-branch=main")

    def git(self, *words, stdin=""):
        identity = ["-c", "user.name=Ada Lane", "-c", "user.email=ada@example.com"]
        command = ["git", "-C", self.path, *identity, *words]
        done = subprocess.run(command, input=stdin, text=True, capture_output=True, check=True)
        return done.stdout.strip()

    def add(self, *messages):
        parent = "from refs/heads/main^0\n" if self.git("branch", "--list", "main") else ""
        stream = []
        for message in messages:
            self._seconds += 60
            stream.append(
                f"commit refs/heads/main\ncommitter Ada Lane <ada@example.com> {self._seconds} "
                f"+0000\ndata {len(message.encode())}\n{message}\n{parent}\n"
            )
            parent = ""
        self.git("fast-import", "--quiet", stdin="".join(stream))

    def edit_last(self, message):
        self.git("commit", "--amend", "--allow-empty", "--message", message)

    def delete_last(self):
        self.git("reset", "--hard", "HEAD~")

    def break_listing(self):
        branch = self.path / ".git" / "refs" / "heads" / "main"
        tip = branch.read_text()
        branch.write_text("")  # As a crash can leave it.
        return lambda: branch.write_text(tip)
