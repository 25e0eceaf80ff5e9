import pytest


@pytest.fixture
def root(signet):
    """The workspace's folder, whose sidecar hardly waits for a file to fall quiet."""
    signet.configure("identity.debounce_seconds", 0.05)
    return signet.workspace.root
