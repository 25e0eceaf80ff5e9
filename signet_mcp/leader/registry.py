"""Every feature of the product. The leader serves their operations and runs their jobs."""

from signet_mcp.capture.feature import CAPTURE
from signet_mcp.context.feature import CONTEXT
from signet_mcp.dreaming.feature import DREAMING
from signet_mcp.erasure.feature import ERASURE
from signet_mcp.feature import Feature
from signet_mcp.indexing.feature import INDEXING
from signet_mcp.inspecting.feature import INSPECTING
from signet_mcp.knowledge.feature import KNOWLEDGE
from signet_mcp.memory.feature import MEMORY
from signet_mcp.messaging.feature import MESSAGING
from signet_mcp.recall.feature import RECALL
from signet_mcp.review.feature import REVIEW
from signet_mcp.scope.feature import SCOPE
from signet_mcp.secrets.feature import SECRETS
from signet_mcp.sidecar.feature import SIDECAR
from signet_mcp.sources.feature import SOURCES
from signet_mcp.status.feature import status_of
from signet_mcp.transfer.feature import TRANSFER

_REPORTED: list[Feature] = [
    INDEXING,
    RECALL,
    MEMORY,
    KNOWLEDGE,
    DREAMING,
    ERASURE,
    REVIEW,
    SCOPE,
    SECRETS,
    MESSAGING,
    CAPTURE,
    CONTEXT,
    SOURCES,
    TRANSFER,
    INSPECTING,
    SIDECAR,
]
FEATURES = [*_REPORTED, status_of(_REPORTED)]
