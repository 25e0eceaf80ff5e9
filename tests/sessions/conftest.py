import pytest

from tests.support.work import git, start_repository


@pytest.fixture
def repository(signet):
    start_repository(signet.project)
    return signet.project


@pytest.fixture
def worktree(repository):
    folder = repository.with_name("app-refunds")
    git(repository, "worktree", "add", "-b", "refunds", str(folder))
    return folder
