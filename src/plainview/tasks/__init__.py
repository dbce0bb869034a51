"""What tasks have been granted and have spent, and the requests that wait for a person."""

from plainview.tasks.approvals import Approval, Approvals
from plainview.tasks.registry import Tasks
from plainview.tasks.stores import open_store
from plainview.tasks.stores.store import Store, StoreError

__all__ = ["Approval", "Approvals", "Store", "StoreError", "Tasks", "open_store"]
