"""The stages, in order. The order is part of the policy."""

from plainview.proxy.stage import Stage
from plainview.proxy.stages.block.dial import Dial
from plainview.proxy.stages.block.egress import Egress
from plainview.proxy.stages.block.hosts import HostAgreement
from plainview.proxy.stages.block.leak_search import HeadSearch
from plainview.proxy.stages.block.learning import Learning
from plainview.proxy.stages.block.model_calls import ModelCalls
from plainview.proxy.stages.block.narrowing import Narrowing
from plainview.proxy.stages.broker.credentials import Broker, BrokeredSecrets
from plainview.proxy.stages.broker.echoes import Echoes, RefuseSavedStandIns
from plainview.proxy.stages.clean.cleaning import Cleaning
from plainview.proxy.stages.clean.guard import Guard
from plainview.proxy.stages.clean.guard_scan import GuardScan
from plainview.proxy.stages.clean.header_scan import HeaderScan
from plainview.proxy.stages.clean.negotiation import Negotiation
from plainview.proxy.stages.clean.page_secrets import PageSecrets
from plainview.proxy.stages.clean.ranges import Ranges
from plainview.proxy.stages.clean.sheet_handover import SheetHandover
from plainview.proxy.stages.clean.streams import Streams
from plainview.proxy.stages.clean.writeback import WriteBack
from plainview.proxy.stages.reading import Reads
from plainview.proxy.stages.task_state import Halt, Taint, TaskState

STAGES: tuple[type[Stage], ...] = (
    TaskState,
    BrokeredSecrets,
    HeadSearch,
    HostAgreement,
    ModelCalls,
    GuardScan,
    WriteBack,
    RefuseSavedStandIns,
    Egress,
    Guard,
    Negotiation,
    Narrowing,
    Learning,
    Broker,
    Echoes,
    Dial,
    Ranges,
    HeaderScan,
    Streams,
    PageSecrets,
    Cleaning,
    Halt,
    Taint,
    Reads,
    SheetHandover,
)

# What addons/strip.py and addons/flag.py run without.
REQUEST_CONTROLS = (HeadSearch, Egress, Narrowing, Learning, PageSecrets, Reads)
