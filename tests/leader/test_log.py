"""A leader has no standard error, so whatever misses its log is lost."""

from tests.support.product import eventually


def test_a_vault_that_cannot_be_read_is_noted_in_the_leaders_log(signet, agent):
    signet.workspace.secrets.mkdir()
    (signet.workspace.secrets / "vault.json").write_text("damaged")

    agent.store("Tea is at four")

    eventually(lambda: "Vault values are not being scrubbed" in signet.workspace.log.read_text())
