"""The stages, in order. The order is part of the policy."""

from plainview.proxy.broker import Broker, BrokeredSecrets
from plainview.proxy.cleaning import Cleaning
from plainview.proxy.dial import Dial
from plainview.proxy.echoes import Echoes, StandIns
from plainview.proxy.egress import Egress
from plainview.proxy.guard import Guard
from plainview.proxy.guard_scan import GuardScan
from plainview.proxy.header_scan import HeaderScan
from plainview.proxy.hosts import HostAgreement
from plainview.proxy.learning import Learning
from plainview.proxy.model_calls import ModelCalls
from plainview.proxy.narrowing import Narrowing
from plainview.proxy.negotiation import Negotiation
from plainview.proxy.page_secrets import PageSecrets
from plainview.proxy.ranges import Ranges
from plainview.proxy.searching import HeadSearch
from plainview.proxy.stage import Stage
from plainview.proxy.streams import Streams
from plainview.proxy.task_state import Halt, Taint, TaskState
from plainview.proxy.writeback import WriteBack

STAGES: tuple[type[Stage], ...] = (
    TaskState,
    BrokeredSecrets,
    HeadSearch,
    HostAgreement,
    ModelCalls,
    GuardScan,
    WriteBack,
    StandIns,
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
)

# What addons/strip.py and addons/flag.py run without.
REQUEST_CONTROLS = (HeadSearch, Egress, Narrowing, Learning, PageSecrets)
