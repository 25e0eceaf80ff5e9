"""Looking at a workspace's bytes, as someone who has found the disk would."""


def files_holding(signet, text):
    root, wanted = signet.workspace.root, text.lower().encode()
    files = (path for path in root.rglob("*") if path.is_file())
    return sorted(str(f.relative_to(root)) for f in files if wanted in f.read_bytes().lower())
