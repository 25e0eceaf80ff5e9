"""Every feature of the product. The leader serves their operations and runs their jobs."""

from signet_mcp.core.feature import Feature
from signet_mcp.features.capture.feature import CAPTURE
from signet_mcp.features.context.feature import CONTEXT, SIDECAR
from signet_mcp.features.dreaming.feature import DREAMING
from signet_mcp.features.knowledge.feature import KNOWLEDGE
from signet_mcp.features.memory.erase import ERASURE
from signet_mcp.features.memory.feature import INSPECTING, MEMORY, SECRETS
from signet_mcp.features.memory.review import REVIEW
from signet_mcp.features.memory.scope import SCOPE
from signet_mcp.features.messaging.feature import MESSAGING
from signet_mcp.features.recall.feature import RECALL
from signet_mcp.features.recall.jobs import INDEXING
from signet_mcp.features.sources.feature import SOURCES
from signet_mcp.features.transfer.feature import TRANSFER
from signet_mcp.leader.status import status_of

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
