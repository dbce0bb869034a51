"""Every Python name that the manual or the examples show stays where it is."""

import pkgutil

import pytest

import plainview
import plainview.audit

PUBLIC = {
    "plainview": """launch launch_async start_browser Session ProtectedBrowser Gate GatedPage AsyncGatedPage Screenshot
        StepRefusedError PlainviewError scan_text scan_document scan_image ImageScan Region""",
    "plainview:Gate": "check check_async check_reply isolate policy",
    "plainview:GatedPage": "goto click click_at fill select press scroll read screenshot",
    "plainview:AsyncGatedPage": "goto click click_at fill select press scroll read screenshot",
    "plainview.agent": """SYSTEM_PROMPT TARGET_JS Approval Gate PageContent Step StepRefusedError Target
        anthropic_tool_result openai_function_output openai_tool_message build_prompt classify_step
        classify_navigation find_alert""",
    "plainview.audit": "AuditLog AuditSettings AuditError read_entries read_new verify",
    "plainview.tasks.owner": "open_owner new_elevation",
    "plainview.tasks.owner:Owner": "start token elevate",
    "plainview.proxy.stock": "StockAddon",
    "plainview.terminal": "printable",
    "plainview.policy.origins": "origin_of",
}


@pytest.mark.parametrize("place", PUBLIC)
def test_the_public_names_exist(place):
    holder = pkgutil.resolve_name(place)
    assert [name for name in PUBLIC[place].split() if not hasattr(holder, name)] == []


def test_the_package_exports_no_name_that_is_not_pinned_here():
    assert sorted(plainview.__all__) == sorted(PUBLIC["plainview"].split())


def test_a_log_gives_its_redactor(tmp_path):
    with plainview.audit.AuditLog(tmp_path) as log:
        assert log.redactor is not None
