"""Looking at a workspace's bytes, as someone who has found the disk would."""


def files_holding(signet, text):
    root, wanted = signet.workspace.root, text.lower().encode()
    files = (path for path in root.rglob("*") if path.is_file())
    return sorted(str(path.relative_to(root)) for path in files if wanted in _read(path).lower())


def _read(path):
    try:
        return path.read_bytes()
    except FileNotFoundError:  # A draft that the leader has just published.
        return b""
