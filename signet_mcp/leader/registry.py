"""What the leader is made of: its long-lived parts, its features, and who is given what."""

from contextlib import ExitStack, closing

from signet_mcp.core.activity import Activity
from signet_mcp.core.feature import Feature
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.feature import CAPTURE
from signet_mcp.features.capture.live import LiveCapture
from signet_mcp.features.context.blocks import ManagedBlocks
from signet_mcp.features.context.compose import ContextParts
from signet_mcp.features.context.delivery import Epochs
from signet_mcp.features.context.feature import CONTEXT, SIDECAR
from signet_mcp.features.context.hook import HookParts
from signet_mcp.features.context.sidecar import Sidecar
from signet_mcp.features.dreaming.feature import DREAMING
from signet_mcp.features.dreaming.schedule import Schedule
from signet_mcp.features.knowledge.feature import KNOWLEDGE
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.memory.erase import ERASURE, ErasureFailure
from signet_mcp.features.memory.erase_files import finish_erasure
from signet_mcp.features.memory.feature import INSPECTING, MEMORY, SECRETS
from signet_mcp.features.memory.review import REVIEW
from signet_mcp.features.memory.scope import SCOPE
from signet_mcp.features.messaging.feature import MESSAGING
from signet_mcp.features.recall.feature import RECALL
from signet_mcp.features.recall.indexes import Keywords, Model
from signet_mcp.features.recall.jobs import INDEXING
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.rules.feature import RULES
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.prompts import RecentPrompts
from signet_mcp.features.sessions.anchors import AnchorChecker
from signet_mcp.features.sessions.feature import SESSIONS
from signet_mcp.features.sessions.fixes import FailureIndex
from signet_mcp.features.sources.feature import SOURCES
from signet_mcp.features.sources.watch import SourceWatcher
from signet_mcp.features.team.feature import TEAM
from signet_mcp.features.team.link import TeamLink
from signet_mcp.features.team.rules import EndedRules
from signet_mcp.features.team.sharing import SHARING
from signet_mcp.features.team.tokens import Tokens
from signet_mcp.features.transfer.carry_over import CarryOver
from signet_mcp.features.transfer.feature import TRANSFER
from signet_mcp.features.transfer.sync import Committer, Syncer
from signet_mcp.leader.housekeeping import HOUSEKEEPING, tidy_after_kills
from signet_mcp.leader.remote import remote_operations_of
from signet_mcp.leader.status import status_of
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace
from signet_store.messages import MessageTable
from signet_store.store import Store

# As they are declared, for what lists tools and operations with no leader. Tools keep this order.
FEATURES = [
    *(RECALL, RULES, MEMORY, KNOWLEDGE, DREAMING, ERASURE, REVIEW, SCOPE, SECRETS, MESSAGING),
    *(CAPTURE, SESSIONS, CONTEXT, SOURCES, TRANSFER, INSPECTING, SIDECAR, TEAM, SHARING),
]


def open_runtime(workspace: Workspace, activity: Activity) -> Runtime:
    """The caller holds the store's lock. An ordered erasure is finished before the store opens."""
    settings_file = SettingsFile(workspace.settings_file)
    settings_file.read()
    tidy_after_kills(workspace)
    troubles = finish_erasure(workspace)
    store = Store(workspace.database, workspace.backups)
    runtime = Runtime(workspace, settings_file, store, activity)
    runtime.troubles |= troubles
    return runtime


def assemble(runtime: Runtime, stack: ExitStack, tokens: Tokens) -> tuple[list[Feature], TeamLink]:
    """Build each part once. The graph and the model are read later, by their jobs or first use."""
    keywords = Keywords(runtime)
    model = Model(runtime)
    knowledge = KnowledgeBase(runtime)
    engine = SearchEngine(keywords, model, knowledge)
    messages = MessageTable(runtime.store.database)
    capture = stack.enter_context(closing(LiveCapture(runtime)))
    sources = stack.enter_context(closing(SourceWatcher(runtime, knowledge)))
    learner, prompts = RuleLearner(knowledge), RecentPrompts()
    schedule = Schedule(runtime, knowledge, capture, learner)
    context = ContextParts(knowledge, engine, messages, ManagedBlocks(runtime))
    epochs = Epochs(runtime)
    failures = FailureIndex(runtime)
    ended_rules = EndedRules(runtime, knowledge)
    team = TeamLink(runtime, ended_rules)
    hooks = HookParts(context, epochs, capture, learner, prompts, schedule, failures, team)
    sidecar = stack.enter_context(closing(Sidecar(runtime, context)))
    carry_over = CarryOver(runtime, knowledge, sources)

    features = [
        INDEXING.given(keywords, model),
        RECALL.given(engine),
        MEMORY.given(keywords, knowledge, engine),
        KNOWLEDGE.given(knowledge),
        DREAMING.given(knowledge, engine, schedule),
        ERASURE.given(keywords, ErasureFailure()),
        REVIEW.given(knowledge),
        SCOPE.given(),
        SECRETS.given(),
        MESSAGING.given(messages),
        CAPTURE.given(capture),
        RULES.given(keywords, knowledge, learner, prompts),
        SESSIONS.given(knowledge, engine, failures, AnchorChecker(runtime, knowledge)),
        CONTEXT.given(context, engine, epochs, learner, hooks),
        SOURCES.given(sources),
        TRANSFER.given(
            keywords, knowledge, carry_over, Syncer(runtime, knowledge), Committer(runtime)
        ),
        INSPECTING.given(knowledge, engine),
        SIDECAR.given(context, sidecar),
        TEAM.given(tokens),
        SHARING.given(team, ended_rules, keywords, learner, prompts),
        HOUSEKEEPING.given(),
    ]
    features = [*features, status_of(features, model)]
    return [*features, remote_operations_of(features)], team
