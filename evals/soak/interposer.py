"""Steering interposer.c: a kill at the Nth change to a file, and a wall clock that jumps."""

import ctypes
import mmap
import subprocess
from pathlib import Path


class Control(ctypes.Structure):
    _fields_ = (
        ("steps_left", ctypes.c_int64),
        ("clock_shift", ctypes.c_int64),
        ("victim", ctypes.c_char * 240),
    )

    @classmethod
    def at(cls, path: Path) -> "Control":
        with path.open("r+b") as file:
            return cls.from_buffer(mmap.mmap(file.fileno(), 0))

    def arm(self, step: int) -> None:
        self.victim, self.steps_left = b"", step

    def disarm(self) -> str:
        """The program that was killed, its call and the file; empty if the step never came."""
        self.steps_left = 0
        return self.victim.decode()


def interpose(work: Path, folder: Path) -> tuple[Control, dict[str, str]]:
    """The control, and the environment that puts a process under it."""
    library, control = work / "interposer.so", work / "control"
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    control.write_bytes(bytes(ctypes.sizeof(Control)))
    places = {"LD_PRELOAD": library, "SOAK_CONTROL": control, "SOAK_FOLDER": folder}
    return Control.at(control), {name: str(path) for name, path in places.items()}
