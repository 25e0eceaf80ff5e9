"""The shapes that attacks take. A change here needs a new `POLICY_VERSION`."""

from signet_mcp.safety.policy_rules import commands, disclosure, injection

RULES = (*injection.RULES, *disclosure.RULES, *commands.RULES)
